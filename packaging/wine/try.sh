#!/usr/bin/env bash
# Tries the setup that build.sh made: install, self-test, a drag, save and reopen under a path with accents,
# upgrade, and uninstall. Needs root, xdotool, and an empty X display of 1366 x 768 that nothing else uses:
#     sudo xvfb-run --server-args "-noreset -screen 0 1366x768x24 -ac" packaging/wine/try.sh FOLDER
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=$(realpath "${1:?give the folder of the build}")/work
wine() { bash "$here/inside.sh" "$work/.." wine "$@" </dev/null 2>&1 | cat; }
fail() { echo "$1" >&2 && exit 1; }
setup=$(find "$work" -maxdepth 1 -name '*-setup.exe')
app="$work/prefix/drive_c/users/root/AppData/Local/Programs/Chip Sandbox"
uninstall() { wine "$app/Uninstall.exe" /S '_?=C:\users\root\AppData\Local\Programs\Chip Sandbox'; }
window() { timeout 120 xdotool search --sync --onlyvisible --name "$1" >/dev/null; }

echo "== Install and self-test"
wine "$setup" /S
wine "$app/chipsandbox.exe" self-test
wine "$app/chipsandbox.exe" run starter gemm | grep 'mm²' || fail "Piped output is not UTF-8."
