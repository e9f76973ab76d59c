"""Builds the app and this system's installers into dist/: `uv run packaging/build.py`."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
VERSION = metadata.version("chipsandbox")
MOST_BYTES = 140_000_000


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def portable_archive(dist: Path, work: Path) -> Path:
    archive = dist / f"chipsandbox-{VERSION}-linux-{platform.machine()}.tar.xz"
    packing = "--use-compress-program=xz -T0 -2"  # higher levels take minutes
    run(
        "tar", packing, "--owner=0", "--group=0", "--numeric-owner", "-cf", archive, "-C", dist, "chipsandbox"
    )
    return archive


def debian_package(dist: Path, work: Path) -> Path:
    root = work / "deb"
    shutil.copytree(dist / "chipsandbox", root / "opt/chipsandbox", symlinks=True)
    copies = {
        "usr/share/applications/chipsandbox.desktop": "resources/desktop/chipsandbox.desktop",
        "usr/share/icons/hicolor/scalable/apps/chipsandbox.svg": "resources/icons/chipsandbox.svg",
        "usr/share/doc/chipsandbox/copyright": "LICENSE",
    }
    links = {
        "usr/bin/chipsandbox": "/opt/chipsandbox/chipsandbox",
        "usr/share/doc/chipsandbox/licences": "/opt/chipsandbox/_internal/licences",
    }
    for name in (*copies, *links, "DEBIAN/control"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, source in copies.items():
        shutil.copyfile(CHECKOUT / source, root / name)
    for name, target in links.items():
        (root / name).symlink_to(target)
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    architecture = output("dpkg", "--print-architecture")
    control = (CHECKOUT / "packaging" / "control").read_text()
    (root / "DEBIAN/control").write_text(
        control.format(
            version=VERSION,
            architecture=architecture,
            size_kib=sum(file.stat().st_size for file in files) // 1024,
            glibc=needed_glibc([file for file in files if ".so" in file.suffixes]),
        )
    )
    package = dist / f"chipsandbox_{VERSION}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z12", "--build", root, package)
    return package


def needed_glibc(libraries: list[Path]) -> str:
    """It follows the system that builds, whose libraries are copied."""
    minors = re.findall(r"\bGLIBC_2\.(\d+)", output("objdump", "--private-headers", *libraries))
    return f"2.{max(map(int, minors))}"


def windows_setup(dist: Path, work: Path) -> Path:
    setup = dist / f"chipsandbox-{VERSION}-windows-setup.exe"
    makensis = shutil.which("makensis") or Path(os.environ["PROGRAMFILES(X86)"], "NSIS", "makensis.exe")
    defines = (f"-DVERSION={VERSION}", f"-DBUNDLE={dist / 'chipsandbox'}", f"-DOUT={setup}")
    run(makensis, "-V2", *defines, CHECKOUT / "packaging" / "setup.nsi")
    return setup


def disk_image(dist: Path, work: Path) -> Path:
    image, root = dist / f"chipsandbox-{VERSION}-macos-{platform.machine()}.dmg", work / "dmg"
    run("ditto", dist / "Chip Sandbox.app", root / "Chip Sandbox.app")
    (root / "Applications").symlink_to("/Applications")
    create = ("hdiutil", "create", "-ov", "-volname", "Chip Sandbox", "-format", "ULMO", "-srcfolder", root)
    for pause_s in (5, 15, 45):  # it fails with "Resource busy" while the system scans the new app
        if subprocess.run([*create, image]).returncode == 0:
            return image
        time.sleep(pause_s)
    run(*create, image)
    return image


INSTALLERS = {"linux": (debian_package, portable_archive), "win32": (windows_setup,), "darwin": (disk_image,)}


def main() -> None:
    dist = CHECKOUT / "dist"
    os.umask(0o022)  # whoever builds, everyone must be able to read what is installed
    with tempfile.TemporaryDirectory(prefix="chipsandbox-build-") as work:
        folders = ("--distpath", dist, "--workpath", work)
        options = ("--noconfirm", "--log-level", "WARN")
        run(sys.executable, "-m", "PyInstaller", *options, *folders, CHECKOUT / "build_app.spec")
        for build in INSTALLERS[sys.platform]:
            installer = build(dist, Path(work))
            size = installer.stat().st_size
            print(f"{installer}: {size / 1e6:.1f} MB", flush=True)
            if size > MOST_BYTES:
                sys.exit(f"That is over the limit of {MOST_BYTES / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
