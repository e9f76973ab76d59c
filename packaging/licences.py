"""Gathers the licence of everything in a bundle, going by where each of its files came from."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
# Qt's wheels hold no licence text, and Debian's notices refer to these. Elsewhere, name a folder that
# holds LGPL-3 and GPL-3.
COMMON = Path(os.environ.get("COMMON_LICENSES", "/usr/share/common-licenses"))
_NOTICE = re.compile(r"licen[cs]e|copying|notice|authors", re.IGNORECASE)
_QT = ("pyside6_essentials", "shiboken6")


def gather(sources: Iterable[str | None], folder: Path) -> None:
    """Fills `folder` with one folder of notices per component, and a README.txt that lists them."""
    if not (COMMON / "LGPL-3").is_file():
        sys.exit(f"Set COMMON_LICENSES to a folder with the texts LGPL-3 and GPL-3; {COMMON} is none.")
    bundled = {Path(source).resolve() for source in sources if source}
    components = {
        "Chip Sandbox": [CHECKOUT / "LICENSE"],
        f"Python {sysconfig.get_python_version()}": _python_licence(),
        **_distributions(bundled),
        **_conda_packages(bundled),
        **_system_packages(bundled),
    }
    if bare := [name for name, notices in components.items() if not notices]:
        sys.exit(f"No licence was found for {', '.join(bare)}.")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(COMMON, folder / "common-licenses", copy_function=shutil.copyfile)
    for name, notices in components.items():
        (folder / name).mkdir()
        root = Path(os.path.commonpath([notice.parent for notice in notices]))
        for notice in notices:
            target = folder / name / notice.relative_to(root)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(notice, target)
    text = (CHECKOUT / "packaging" / "licences.txt").read_text(encoding="utf-8")
    listed = "\n".join(f"  {name}" for name in sorted(components, key=str.lower))
    (folder / "README.txt").write_text(
        text.format(qt=metadata.version("PySide6-Essentials"), components=listed), encoding="utf-8"
    )


def _python_licence() -> list[Path]:
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    return [notice for place in places for notice in place.glob("LICENSE*.txt")][:1]


def _distributions(bundled: set[Path]) -> dict[str, list[Path]]:
    found = {}
    for distribution in metadata.distributions():
        files = {file: Path(str(file.locate())).resolve() for file in distribution.files or ()}
        name = distribution.name.lower().replace("-", "_")
        # PyInstaller's loader is in every executable.
        if name == "chipsandbox" or (name != "pyinstaller" and bundled.isdisjoint(files.values())):
            continue
        notices = [
            path
            for file, path in files.items()
            if _NOTICE.search(str(file)) and not file.suffix.startswith(".py") and path.is_file()
        ]
        found[f"{distribution.name} {distribution.version}"] = (
            [COMMON / "LGPL-3", COMMON / "GPL-3"] if name in _QT else notices
        )
    return found


def _conda_packages(bundled: set[Path]) -> dict[str, list[Path]]:
    """A Python from conda keeps OpenSSL, libffi and Microsoft's libraries in packages of their own."""
    found, prefix = {}, Path(sys.base_prefix).resolve()
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text(encoding="utf-8"))
        if package["name"] != "python" and any(prefix / file in bundled for file in package["files"]):
            notices = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
            found[f"{package['name']} {package['version']}"] = [path for path in notices if path.is_file()]
    return found


def _system_packages(bundled: set[Path]) -> dict[str, list[Path]]:
    if sys.platform != "linux":
        return {}
    found = {}
    for library in bundled:
        if library.is_relative_to("/usr/lib") and ".so" in library.suffixes:
            # By its last two parts, since dpkg may know it under /lib.
            query = ["dpkg-query", "--search", f"*/{library.parent.name}/{library.name}"]
            package = subprocess.check_output(query, text=True).partition(":")[0]
            version = subprocess.check_output(["dpkg-query", "--show", package], text=True).split()[1]
            notice = Path("/usr/share/doc", package, "copyright")
            found[f"{package} {version.rpartition(':')[2]}"] = [notice] if notice.is_file() else []
    return found
