"""Compiles kernels with numba and keeps them on disk.

numba's own cache misses a change to a callee in another file, and needs a writable folder beside the
source or in the home. Ours is one folder named for a hash of every kernel's source; without a writable
home it is a temporary one. A frozen app ships the folder warm and works on a copy of it.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar, cast

import platformdirs

FROZEN = bool(getattr(sys, "frozen", False))
if FROZEN:  # shipped kernels must run on any CPU of their architecture; numba reads these on import
    os.environ["NUMBA_CPU_NAME"] = "generic"
    os.environ["NUMBA_CPU_FEATURES"] = ""

import numba  # noqa: E402
from numba.core import caching, codegen, compiler  # noqa: E402
from numba.core.runtime import rtsys  # noqa: E402

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Any] = []  # every entry point from Python that has been imported
_USES_JIT = re.compile(rb"from \.+jit import")
_RELATIVE_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_STALE_S = 30 * 24 * 3600


def shipped_cache() -> Path:
    return Path(getattr(sys, "_MEIPASS", "")) / "jitcache"


@functools.cache
def cache_folder() -> Path:
    if not FROZEN:
        with contextlib.suppress(OSError, RuntimeError):
            folder = platformdirs.user_cache_path("chipsandbox", appauthor=False) / _source_hash()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            os.utime(folder)  # marks it as in use
            _prune(folder.parent)
            return folder
    folder = Path(tempfile.mkdtemp(prefix="chipsandbox-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if FROZEN:
        for file in shipped_cache().glob("*"):
            shutil.copyfile(file, folder / file.name)
    return folder


def _prune(caches: Path) -> None:
    """Every release leaves a folder. Other installations may share `caches`, so only long-unused ones go."""
    for folder in caches.glob(f"kernels-{'[0-9a-f]' * 16}"):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _STALE_S:
                shutil.rmtree(folder)


def kernel_sources(root: Path = Path(__file__).parent) -> list[Path]:
    """The modules that have kernels, and all that they import: a constant is compiled into what reads it."""
    waiting = [file for file in root.rglob("*.py") if _USES_JIT.search(file.read_bytes())]
    found: set[Path] = set()
    while waiting:
        file = waiting.pop()
        if file not in found and file.is_file():
            found.add(file)
            for dots, module, names in _RELATIVE_IMPORT.findall(file.read_text(encoding="utf-8")):
                target = file.parents[len(dots) - 1].joinpath(*module.split("."))
                waiting += [target.with_suffix(".py"), target / "__init__.py"]
                waiting += [target / f"{name}.py" for name in re.findall(r"\w+", names) if target.is_dir()]
    return sorted(found)


def _source_hash() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for file in kernel_sources():
        digest.update(file.read_bytes())
    return f"kernels-{digest.hexdigest()[:16]}"


class _Locator(caching._CacheLocator):
    def __init__(self, function: Any, file: str) -> None:
        self._py_file = file

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return "in the folder's name"

    def get_disambiguator(self) -> str:
        return "0"


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes: ClassVar = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba would first import all that it needs to compile, which slows every start.
            # Compiled code needs only the runtime, unless it hashes strings.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # a damaged file can fail to unpickle in any way; compiling repairs it
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a compile next time, not this run
            super().save_overload(signature, compiled)


class _Fragment(codegen.JITCodeLibrary):
    """Code that only ever runs inside a kernel, and so is optimised and assembled there alone.

    numba would do both for every function, each time with all that it calls.
    """

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _FragmentCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_compile = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def inner(function: Function) -> Function:
    """Compiles a function that kernels call. It is cached as part of them."""
    return cast(Function, _compile(_nrt=True)(function))


def lean(function: Function) -> Function:
    """As `inner`, for a function that makes no arrays and that Python never calls.

    It runs faster for not counting references, and compiles faster for having one version: numba would
    otherwise make another for each constant that it is given.
    """
    compiled: Any = _compile(_nrt=False, no_cpython_wrapper=True, pipeline_class=_FragmentCompiler)(function)
    if not numba.config.DISABLE_JIT:
        template = compiled.get_call_template
        compiled.get_call_template = lambda args, kws: template(tuple(map(numba.types.unliteral, args)), kws)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compiles an entry point from Python: it releases the interpreter lock and is cached on disk."""
    compiled: Any = inner(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = _Cache(function)
        KERNELS.append(compiled)
    return cast(Function, compiled)
