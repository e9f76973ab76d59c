"""Builds the app as a folder that needs no Python: `uv run pyinstaller build_app.spec`.

packaging/build.py runs this and wraps the folder in each system's installers. It is a folder, not one
file, so that it starts without unpacking and Qt's libraries can be replaced.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.datastruct import Tree
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_submodules, copy_metadata

CHECKOUT, WORK = Path(CONF["specpath"]), Path(CONF["workpath"])
sys.path.insert(0, str(CHECKOUT / "packaging"))

import licences  # noqa: E402

Files = list[tuple[str, str, str]]  # the path in the bundle, the source and the kind

UNUSED_MODULES = [
    *("_pytest", "curses", "hypothesis", "IPython", "matplotlib", "mypy", "pkg_resources", "pytest"),
    *("pydantic.mypy", "readline", "scipy", "setuptools", "sqlite3", "tkinter"),
    *("dask", "distributed", "hf_xet", "jinja2", "psutil", "tornado"),
    *("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool", "numba.tests", "numpy.f2py"),
    *("pyqtgraph.examples", "pyqtgraph.jupyter", "pyqtgraph.opengl"),
    *("PySide6.QtDBus", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick"),
]
UNUSED_FILES = re.compile(
    r"PySide6/(Qt/)?translations/|opengl32sw|Qt6?(Qml|Quick|Pdf|Network|Virtual|EglF)"
    r"|plugins/(egldeviceintegrations|generic|tls|networkinformation|platformthemes/libqgtk3"
    r"|imageformats/(?!(lib)?q(svg|ico|jpeg))|platforms/libq(eglfs|linuxfb|minimal|vkkhr|vnc)"
    r"|platforminputcontexts/(lib)?qtvirtual)"
    # The system's own are used: its graphics drivers need them to be at least as new as themselves.
    r"|^lib(stdc\+\+|gcc_s|expat|gbm)\."
    # Windows 10 and later have these, and never load a program's own.
    r"|^(ucrtbase|api-ms-win-[\w-]+|icuuc\d*|icudt\d*|mscms)\.dll"
    # These record where the checkout was.
    r"|-info/(direct_url\.json|uv_\w+\.json|RECORD)"
)


def installed_layout() -> Path:
    """A copy of the source as pip lays it out, since PyInstaller cannot see through an editable install."""
    package = WORK / "source" / "chipsandbox"
    shutil.rmtree(package, ignore_errors=True)
    for folder in ("cli", "core", "gui", "presets", "resources"):
        shutil.copytree(CHECKOUT / folder, package / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(CHECKOUT / "docs", package / "docs", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (package / "__init__.py").touch()
    return package


def draw_icon() -> str | None:
    ending = {"win32": ".ico", "darwin": ".icns"}.get(sys.platform)
    if ending is None:
        return None
    icon = str(WORK / f"chipsandbox{ending}")
    subprocess.run([sys.executable, CHECKOUT / "packaging" / "draw_icon.py", icon], check=True)
    return icon


def used(files: Files) -> Files:
    return [file for file in files if not UNUSED_FILES.search(Path(file[0]).as_posix())]


def without_orphans(binaries: Files) -> Files:
    """Leaves out the system's libraries that only unused plugins needed, such as GTK."""
    if sys.platform != "linux":
        return binaries
    system = {name for name, _, _ in binaries if name.startswith("lib") and not name.startswith("libpython")}
    own = [source for name, source, _ in binaries if name not in system]
    orphans = system - {Path(name).name for source in own for name, _ in get_imports(source)}
    return [file for file in binaries if file[0] not in orphans]


package = installed_layout()
modules = [path.relative_to(package.parent).with_suffix("") for path in package.rglob("*.py")]
data = [path for path in package.rglob("*") if path.is_file() and path.suffix != ".py"]
data += (package / "core").rglob("*.py")  # a sweep's file names the model by a hash of these
analysis = Analysis(
    [str(CHECKOUT / "packaging" / "entry.py")],
    pathex=[str(package.parent)],
    hiddenimports=[
        *(".".join(module.parts).removesuffix(".__init__") for module in modules),
        *collect_submodules("rich._unicode_data"),
    ],
    datas=[
        *((str(path), str(path.parent.relative_to(package.parent))) for path in data),
        *copy_metadata("chipsandbox"),
    ],
    excludes=UNUSED_MODULES,
)
files = without_orphans(used(analysis.binaries)) + used(analysis.datas)
notices = WORK / "licences"
licences.gather([source for _, source, kind in (*files, *analysis.pure) if kind != "SYMLINK"], notices)

archive, icon = PYZ(analysis.pure), draw_icon()
# Only on Windows is a program either for the console or for windows, so it gets one of each.
consoles = {"chipsandbox": sys.platform != "darwin"} | ({"Chip Sandbox": False} if os.name == "nt" else {})
executables = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False)
    for name, console in consoles.items()
]
collected = COLLECT(*executables, files, Tree(str(notices), "licences"), name="chipsandbox", upx=False)

bundle = Path(collected.name)
internal = bundle / "_internal"
if sys.platform == "linux":
    # Only these: stripping breaks libraries whose wheels were repaired with patchelf.
    for pattern in ("llvmlite/**/libllvmlite.so", "libpython*", "**/lib-dynload/*.so"):
        for library in internal.glob(pattern):
            subprocess.run(["strip", "--strip-unneeded", library], check=True)
subprocess.run([bundle / "chipsandbox", "--warm-kernels"], check=True)

if sys.platform == "darwin":
    BUNDLE(
        collected,
        Tree(str(internal / "jitcache"), "jitcache"),  # given now, as adding them later breaks the signature
        name="Chip Sandbox.app",
        icon=icon,
        bundle_identifier="org.chipsandbox.ChipSandbox",
        version=metadata.version("chipsandbox"),
        info_plist={
            "LSMinimumSystemVersion": "14.0",
            "NSHighResolutionCapable": True,
            # Offered under the Finder's Open With, and by dropping on the Dock, but never as the default.
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "Designs, studies, workloads and lessons",
                    "CFBundleTypeExtensions": ["toml", "json", "onnx", "csv", "cfg"],
                    "CFBundleTypeRole": "Editor",
                    "LSHandlerRank": "Alternate",
                }
            ],
        },
    )
