#!/usr/bin/env bash
# Installs, on Debian or Ubuntu, what Qt and the build need, and the packages given as arguments.
# PyInstaller copies Qt's system libraries from the machine that builds, so they must be there first.
set -euo pipefail

wanted=(
    binutils xz-utils fonts-dejavu-core
    libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libx11-xcb1 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
    libxcb-shape0 libxcb-sync1 libxcb-util1 libxcb-xfixes0 libxcb-xkb1
    libwayland-client0 libwayland-cursor0 libwayland-egl1
    "$@"
)
missing=()
for package in "${wanted[@]}"; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing+=("$package")
done
if ((${#missing[@]})); then
    apt-get update -qq || echo "Some package lists could not be refreshed; trying with those at hand." >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi
