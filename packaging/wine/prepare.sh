#!/usr/bin/env bash
# Makes FOLDER/root, a Debian 13 with Wine 10 and NSIS, and in FOLDER/work a Windows Python with the locked
# wheels. What is already there is kept. Needs root, debootstrap, micromamba and uv.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
folder=$(realpath "${1:?give the folder of the build}")
work=$folder/work
inside() { bash "$here/inside.sh" "$folder" "$@"; }
mkdir -p "$work"

if [[ ! -x $folder/root/usr/bin/wine ]]; then
    [[ -d $folder/root/etc/apt ]] || debootstrap --variant=minbase trixie "$folder/root" >/dev/null
    inside dpkg --add-architecture i386 # the setup is a 32-bit program
    inside apt-get update -qq
    inside apt-get install -qq --no-install-recommends wine wine64 wine32:i386 nsis \
        binutils-mingw-w64-x86-64 fonts-{liberation,dejavu-core} libfreetype6 libfontconfig1 \
        libx{render1,i6,cursor1,randr2,fixes3} >/dev/null
fi

# The packages are unpacked where Wine can see them, since their licences are read from there.
export CONDA_OVERRIDE_WIN=10 CONDA_PKGS_DIRS=$work/conda
conda() { [[ -d $work/$1 ]] || micromamba create -qyp "$work/$1" --platform win-64 -c conda-forge "$2"; }
conda python python=3.11
conda icu icu=78

uv export --quiet --project "$here/../.." --frozen --no-hashes --no-emit-project >"$work/requirements.txt"
uv pip install --quiet --no-deps --python-platform windows --python-version 3.11 \
    --target "$work/python/Lib/site-packages" --requirements "$work/requirements.txt"

if [[ ! -f $work/prefix/drive_c/windows/system32/icuuc.dll ]]; then
    inside sh -c 'wineboot --init && wineserver --wait'
    inside bash -s <"$here/add_libraries.sh"
fi
