#!/usr/bin/env bash
# Tries the setup that build.sh made: install, self-test, upgrade and uninstall, with the app open and closed.
#     sudo xvfb-run --server-args "-noreset -ac -screen 0 1366x768x24" packaging/wine/try.sh FOLDER
set -euo pipefail
here=$(dirname "$(realpath "$0")")
folder=$(realpath "${1:?give the folder of the build}")
setup=$(find "$folder/work" -maxdepth 1 -name '*-setup.exe')
app="$folder/work/prefix/drive_c/users/root/AppData/Local/Programs/Chip Sandbox"

wine() { bash "$here/inside.sh" "$folder" wine "$@" </dev/null; }
fail() { echo "$1" >&2 && exit 1; }
# Given its folder, the uninstaller does not run as a copy of itself, so that its end can be awaited.
# The folder is two words here, because Wine would quote one that holds a space, and NSIS forbids that.
uninstall() { wine "$app/Uninstall.exe" /S '_?=C:\users\root\AppData\Local\Programs\Chip' Sandbox; }

echo "== Install and self-test"
wine "$setup" /S
wine "$app/chipsandbox.exe" self-test | cat
wine "$app/chipsandbox.exe" run starter gemm | grep 'mm²' >/dev/null || fail "Piped output is not UTF-8."

echo "== Upgrade and uninstall while it is open"
touch "$app/_internal/older.dll" "$app/mine.toml"
wine "$app/Chip Sandbox.exe" &
timeout 120 xdotool search --sync --onlyvisible --name 'Chip Sandbox' >/dev/null
files=$(find "$app" | sort)
! wine "$setup" /S || fail "The setup did not refuse."
! uninstall || fail "The uninstaller did not refuse."
[[ $(find "$app" | sort) == "$files" ]] || fail "Files were removed from under the app."
wine taskkill /im "Chip Sandbox.exe" >/dev/null
wait

echo "== Upgrade and uninstall"
wine "$setup" /S
[[ ! -e $app/_internal/older.dll ]] || fail "The older version's files stayed."
uninstall
rm "$app/Uninstall.exe" "$app/mine.toml" # the first cannot remove itself, and the second must have stayed
rmdir "$app" || fail "Files were left behind."
echo "Installed, ran, upgraded and removed cleanly."
