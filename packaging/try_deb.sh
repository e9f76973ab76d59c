#!/usr/bin/env bash
# Installs the .deb in a minimal Debian with no Python, runs its self-test as an ordinary user, and
# removes it. Needs root, debootstrap and Debian's mirror:  sudo packaging/try_deb.sh dist/*.deb
set -euo pipefail

package=$(realpath "${1:?give the .deb}")
# The program finds itself through /proc, and its processes share locks in /dev/shm. Those are mounted in a
# namespace of this script's own.
[[ -n ${IN_NAMESPACE:-} ]] || IN_NAMESPACE=1 exec unshare --mount bash "$0" "$package"

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

inside() { env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive "$(command -v chroot)" "$root" "$@"; }
as_student() { inside setpriv --reuid student --regid student --clear-groups env HOME=/nonexistent "$@"; }

echo "== A minimal Debian"
debootstrap --variant=minbase bookworm "$root" >/dev/null
trap 'umount "$root/proc" "$root/dev/shm" || true; rm -rf --one-file-system "$root"' EXIT
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/dev/shm"
inside useradd --no-create-home --home-dir /nonexistent student

echo "== Install"
cp "$package" "$root/tmp/package.deb"
inside apt-get update -qq
inside apt-get install -qq --no-install-recommends /tmp/package.deb >/dev/null
if compgen -G "$root/usr/bin/python*"; then
    echo "Python got installed, so this proves nothing." >&2
    exit 1
fi
test -f "$root/usr/share/applications/chipsandbox.desktop"

echo "== Self-test with no display"
as_student chipsandbox self-test

echo "== Self-test on an X server"
inside apt-get install -qq --no-install-recommends xvfb xauth >/dev/null
as_student xvfb-run --auto-servernum --server-args "-noreset -screen 0 1366x768x24" chipsandbox self-test

echo "== Remove"
inside apt-get remove -qq chipsandbox >/dev/null
if find "$root" -xdev -iname '*chipsandbox*' | grep .; then
    echo "These were left behind." >&2
    exit 1
fi
echo "Installed, ran and removed cleanly."
