#!/usr/bin/env bash
# Builds the Windows setup of the last commit on Linux, under Wine, into dist/:
#     sudo packaging/wine/build.sh FOLDER
# FOLDER takes 7 GB, and keeps Wine and the wheels for the next build. See prepare.sh for what it needs.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../..")
mkdir -p "${1:?give a folder to build in}" "$checkout/dist"
folder=$(realpath "$1")
work=$folder/work
inside() { bash "$here/inside.sh" "$folder" "$@"; }

echo "== Wine, Python and the wheels"
bash "$here/prepare.sh" "$folder"
rm -rf "$work/source"
git -C "$checkout" archive --prefix source/ HEAD | tar -x -C "$work"
uv pip install --quiet --no-deps --reinstall --python-version 3.11 \
    --target "$work/python/Lib/site-packages" "$work/source"

echo "== The app"
inside env COMMON_LICENSES=Z:/usr/share/common-licenses WINEPATH="Z:$work/python;Z:$work/python/Library/bin" \
    wine python/python.exe -m PyInstaller --noconfirm --log-level WARN \
    --distpath source/dist --workpath source/build source/build_app.spec </dev/null 2>&1 | cat

echo "== The setup"
version=$(uv version --project "$work/source" --frozen --short)
setup=chipsandbox-$version-windows-setup.exe
inside makensis -V2 -DVERSION="$version" -DBUNDLE="$work/source/dist/chipsandbox" -DOUT="$work/$setup" \
    source/packaging/setup.nsi
cp -v "$work/$setup" "$checkout/dist"
