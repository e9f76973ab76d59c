"""Makes a workload of a framework's graph, whose parameters are its dynamic sizes and its types."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from ....dtypes import FORMATS, DType
from ....errors import SandboxError
from ....limits import MAX_PARAMETERS
from ....workload.ops import Graph
from ....workload.parameters import DTYPE, WEIGHT_DTYPE, Parameter, count
from ....workload.workload import Model, Params, Progress, Request, Workload
from .attention import fuse_attention
from .lowering import Lowering, Types
from .program import Element, Program, multiplications
from .roles import assign_roles, mark_state

_TRIPS = count("trips", "Loop trips", "Of each loop whose length depends on the data.", 1)
RESERVED = (DTYPE.name, WEIGHT_DTYPE.name, _TRIPS.name, "progress")  # no dynamic size may be named so


class Source(Protocol):
    """A parsed file. It is pickled for a sweep's workers."""

    def trace(self, program: Program, params: Params, progress: Progress) -> None:
        """Adds its steps to `program`, at the sizes in `params`."""


@dataclass(eq=False)
class _Imported:
    source: Source
    sizes: tuple[str, ...]
    wide: DType = "bf16"
    dtype: str = "bf16"  # with `weight_dtype`, the parameters' values that stand for "as exported"
    weight_dtype: str = "auto"
    latest: tuple[list[object], Program] | None = None

    def program(self, params: Params, progress: Progress) -> Program:
        """The latest one is kept, since a change of type does not change it."""
        key, latest = [params.get(name, 1) for name in (*self.sizes, _TRIPS.name)], self.latest
        if latest and latest[0] == key:
            return latest[1]
        program = Program(params.get(_TRIPS.name, 1))
        self.source.trace(program, params, progress)
        mark_state(program)
        fuse_attention(program)
        assign_roles(program)
        self.latest = key, program
        return program

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "latest": None}


def dimension(name: str, default: int, earlier: int) -> Parameter:
    """The parameter for a dynamic size. The first few belong on the toolbar."""
    if earlier >= MAX_PARAMETERS:
        raise SandboxError(f"it has more dynamic dimensions than the limit of {MAX_PARAMETERS}")
    label, help = name.replace("_", " ").capitalize(), "A dynamic dimension of the model's inputs."
    return count(name, label, help, default, main=earlier < 3, least=0 if "past" in name else 1)


def graph_workload(
    path: Path, source: Source, sizes: Sequence[Parameter], description: str, progress: Progress
) -> Workload:
    imported = _Imported(source, tuple(size.name for size in sizes))
    try:
        program = imported.program({size.name: size.default for size in sizes}, progress)
    except SandboxError as error:
        raise SandboxError(f"{path}: {error}") from None
    _find_types(imported, program)
    types = replace(DTYPE, default=imported.dtype), replace(WEIGHT_DTYPE, default=imported.weight_dtype)
    parameters = (*sizes, *[_TRIPS] * program.assumes_trips, *types)
    return Workload(path.stem, path.stem, str(path), Model(parameters, _build, imported), description)


def _find_types(imported: _Imported, program: Program) -> None:
    """Those of the products that do most of the work, or else of most of the stored values."""
    products = [(step.inputs, work) for step in program.steps if (work := multiplications(step))]
    stored = [(value.element, value.elements) for value in program.stored]
    operands = [(inputs[0].element, work) for inputs, work in products]
    wide = ([(each, n) for each, n in found if not each.is_narrow] for found in (operands, stored))
    imported.wide = next(filter(None, map(_commonest, wide)), "bf16")
    computed = [
        (a.root.element if a.root.element.is_narrow and b.root.element.is_narrow else None, work)
        for (a, b, *_), work in products
    ]
    imported.dtype = (
        _commonest([(each or Element("float", 16, imported.wide), n) for each, n in computed])
        or imported.wide
    )
    weights = _commonest(
        (value.element, value.elements) for value in program.stored if value.role == "weight"
    )
    if weights and weights != imported.dtype and FORMATS[weights].is_narrow:
        imported.weight_dtype = weights


def _commonest(counts: Iterable[tuple[Element, int]]) -> DType | None:
    totals: Counter[DType] = Counter()
    for element, number in counts:
        if element.dtype:
            totals[element.dtype] += number
    return max(totals, key=totals.__getitem__, default=None)


def _build(imported: _Imported, params: Params, request: Request) -> Graph:
    program = imported.program(params, lambda fraction: request.progress(fraction / 2))
    activations = None if params["dtype"] == imported.dtype else FORMATS[params["dtype"]]
    if params["weight_dtype"] == "auto":
        weights = activations if imported.weight_dtype == "auto" else FORMATS[params["dtype"]]
    else:
        weights = None if params["weight_dtype"] == imported.weight_dtype else FORMATS[params["weight_dtype"]]
    lowering = Lowering(program, params, Types(imported.wide, activations, weights))
    return lowering.run(lambda fraction: request.progress((1 + fraction) / 2))
