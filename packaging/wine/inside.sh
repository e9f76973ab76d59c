#!/usr/bin/env bash
# Runs a command in the Debian that build.sh made for Wine:  sudo packaging/wine/inside.sh FOLDER COMMAND...
# FOLDER/work has the same path inside as outside, and is the current folder. DISPLAY is passed on.
set -euo pipefail
[[ -n ${IN_NAMESPACE:-} ]] || IN_NAMESPACE=1 exec unshare --mount bash "$0" "$@"

root=$(realpath "${1:?give the folder of the build}")/root
work=$(dirname "$root")/work
shift
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/dev/shm"
mkdir -p /tmp/.X11-unix
for shared in "$work" /sys/devices/system/cpu /tmp/.X11-unix; do
    mkdir -p "$root$shared"
    mount --bind "$shared" "$root$shared"
done
exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
    DISPLAY="${DISPLAY:-}" WINEPREFIX="$work/prefix" WINEDEBUG=-all \
    WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=;winemenubuilder.exe=;ucrtbase,mscms=n,b' \
    "$(command -v chroot)" "$root" env --chdir "$work" "$@"
