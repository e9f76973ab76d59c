"""Opens a torch.export archive as a workload whose parameters are its dynamic dimensions."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ....errors import SandboxError
from ....limits import MAX_DIMENSION, MAX_NESTING
from ....units import quote
from ....workload.parameters import Parameter
from ....workload.workload import Params, Progress, Workload
from ...formulas import names_in, size_of
from ..graphs.program import MISFITS, Program, Value, View, element
from ..graphs.routing import EVEN_ROUTING, routers
from ..graphs.vector_ops import plain_name
from ..graphs.workload import dimension, graph_workload
from .archive import Archive, Meta, Node, Ref, Size, read_archive
from .aten import ATEN
from .call import Call, values_in

_DAMAGED = "its graph is damaged, or is from a version of torch that writes it another way"
_AXIS_NAMES = {2: ("batch", "seq"), 3: ("batch", "seq", "width"), 4: ("batch", "channels", "height", "width")}
_WRAPPERS = ("wrap", "tagactivationcheckpoint", "invokesubgraph", "hintswrapper", "strictmode")


@dataclass(frozen=True, eq=False)
class _Export:
    archive: Archive
    symbols: dict[str, str]  # each one's formula in the parameters

    def trace(self, program: Program, params: Params, progress: Progress) -> None:
        sizes = {symbol: int(size_of(formula, params)) for symbol, formula in self.symbols.items()}
        try:
            _Walk(program, self.archive, sizes).run(progress)
        except MISFITS:
            raise SandboxError(_DAMAGED) from None


def read_torch_export(path: Path, progress: Progress) -> Workload:
    archive = read_archive(path)
    graph = archive.program["graph_module"]["graph"]
    try:
        symbols, parameters = _dimensions(graph)
    except (SandboxError, *MISFITS) as error:
        raise SandboxError(f"{path}: {error if isinstance(error, SandboxError) else _DAMAGED}") from None
    description = f"A torch.export program of {len(graph['nodes']):,} ops."
    return graph_workload(path, _Export(archive, symbols), parameters, description, progress)


def _dimensions(graph: dict[str, Any]) -> tuple[dict[str, str], list[Parameter]]:
    """An archive keeps no names for its dynamic sizes, so each is named for the first axis that has it."""
    symbols, parameters = dict[str, str](), dict[str, Parameter]()
    for given in graph["inputs"]:
        meta = graph["tensor_values"].get(given.name) if isinstance(given, Ref) else None
        for axis, size in enumerate(meta.sizes if meta else ()):
            new = (
                [name for name in names_in(size.formula) if name not in symbols]
                if isinstance(size, Size)
                else []
            )
            if len(new) != 1 or not meta:
                continue
            usual = _AXIS_NAMES.get(len(meta.sizes), ("batch",))[axis : axis + 1]
            name = usual[0] if usual and usual[0] not in parameters else f"{given.name[:40]}_{axis}"
            # The axis may be derived from its symbol, as in 2 * s0 + 1.
            offset, one = (size_of(size.formula, dict.fromkeys(symbols, 0) | {new[0]: n}) for n in (0, 1))
            symbols[new[0]] = f"({name} - {offset}) // {one - offset or 1}"
            parameters[name] = dimension(name, min(max(size.example or 1, 1), MAX_DIMENSION), len(parameters))
    return symbols, list(parameters.values())


class _Walk:
    def __init__(self, program: Program, archive: Archive, sizes: dict[str, int]) -> None:
        self.program, self.archive, self.sizes = program, archive, sizes
        self.formulas: dict[str, int] = {}
        self.depth = 0

    def run(self, progress: Progress) -> None:
        module = self.archive.program["graph_module"]
        graph, by_place = module["graph"], dict[object, Value]()
        arguments = []
        for given, spec in zip(graph["inputs"], module["signature"]["input_specs"], strict=True):
            ((kind, about),) = spec.items()
            if not isinstance(given, Ref) or given.name not in graph["tensor_values"]:
                arguments.append(given)
                continue
            name = str(about.get(f"{kind}_name", given.name))
            value = self._value(graph["tensor_values"][given.name], {})
            value.name, place = name, self.archive.places.get(name, name)
            if place not in by_place:
                data = self.archive.masks.get(name)
                value.data = data if data is not None and data.shape == value.shape else None
                if kind == "user_input" or kind == "parameter" or about.get("persistent"):
                    self.program.store(name, value, "input" if kind == "user_input" else "weight")
            arguments.append(by_place.setdefault(place, value))
        self.program.outputs = list(values_in(self._graph(graph, arguments, progress)))

    def _graph(
        self, graph: dict[str, Any], arguments: list[Any], progress: Progress | None = None
    ) -> list[Any]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise SandboxError(f"its graphs are nested deeper than the limit of {MAX_NESTING}")
        bound = {
            given.name: each
            for given, each in zip(graph["inputs"], arguments, strict=True)
            if isinstance(given, Ref)
        }
        routed = _routed(graph["nodes"])
        for index, node in enumerate(graph["nodes"]):
            if progress and index % 256 == 0:
                progress(index / len(graph["nodes"]))
            self._visit(node, graph, bound, routed)
        self.depth -= 1
        return [self._argument(each, graph, bound) for each in graph["outputs"]]

    def _visit(
        self, node: Node, graph: dict[str, Any], bound: dict[str, Any], routed: dict[str, tuple[str, int]]
    ) -> None:
        names = [name for name in _names(node.outputs) if name in graph["tensor_values"]]
        if not names:
            return  # an assertion, or arithmetic on sizes
        target = _target(node)
        op = plain_name(re.sub(r"(?<=[a-z_])[123]d", "", target))
        given = [self._argument(each, graph, bound) for _, each in node.inputs]
        if ".higher_order." in node.target and (results := self._inline(op, given)) is not None:
            bound |= zip(_names(node.outputs), results, strict=False)
            return
        choice, experts = routed.get(names[0], ("", 0))
        estimates = {"share": -(-bound[choice].elements // experts)} if experts else {}
        outputs = [self._value(graph["tensor_values"][name], estimates) for name in names]
        arguments = {name or str(place): given[place] for place, (name, _) in enumerate(node.inputs)}
        name = f"{node.module}.{target.strip('_')}" if node.module else names[0]
        call = Call(
            self.program, name, op, target.endswith("_") and not target.startswith("__"), arguments, outputs
        )
        reader = ATEN.get(op) or ATEN.get(op.removeprefix("special")) or ATEN.get(op.removeprefix("i"))
        try:
            reader(call) if reader else self.program.leave_out(target, call.tensors(), outputs)
        except MISFITS:
            self.program.leave_out(target, call.tensors(), outputs, name)
        bound |= zip(names, outputs, strict=True)

    def _inline(self, op: str, given: list[Any]) -> list[Any] | None:
        """The results of an op that holds graphs, or None if it is of another kind."""
        places = [place for place, each in enumerate(given) if isinstance(each, dict) and "graph" in each]
        if not places:
            return None
        graphs, rest = [given[place]["graph"] for place in places], given[places[-1] + 1 :]
        if op.startswith(_WRAPPERS):
            operands = rest[0] if op in ("hintswrapper", "strictmode") else rest
            return self._graph(graphs[0], operands[len(operands) - len(graphs[0]["inputs"]) :])
        if op == "cond":
            results: list[Any] = self.program.costliest(
                [partial(self._graph, each, rest[0]) for each in graphs]
            )
            return results
        if op == "whileloop":
            return self._repeat(graphs[1], self.program.assumed_trips(), rest[0], [], rest[1])
        if op in ("scan", "mapimpl"):
            starts, stacks, others = rest if op == "scan" else ([], *rest)
            return self._repeat(graphs[0], stacks[0].shape[0], starts, stacks, others)
        return None

    def _repeat(
        self, body: dict[str, Any], trips: int, starts: list[Any], stacks: list[Value], others: list[Any]
    ) -> list[Any]:
        program = self.program
        with program.loop("loop", trips):
            carries = [program.carry(each) if isinstance(each, Value) else each for each in starts]
            pieces = [program.add("slice", View(), [x], Value(x.shape[1:], x.element)) for x in stacks]
            results = self._graph(body, [*carries, *pieces, *others])
        for result, carry in zip(results, carries, strict=False):
            if isinstance(carry, Value):
                program.hand_on(result, carry)
        stacked = [
            program.add("stack", View("stack"), [x], x.like(trips, *x.shape)) for x in results[len(starts) :]
        ]
        return [*results[: len(starts)], *stacked]

    def _argument(self, given: Any, graph: dict[str, Any], bound: dict[str, Any]) -> Any:
        if isinstance(given, list):
            return [self._argument(each, graph, bound) for each in given]
        if not isinstance(given, Ref):
            return given
        if given.name in graph["tensor_values"]:
            if given.name not in bound:
                raise SandboxError(f"its graph reads {quote(given.name)} before making it")
            return bound[given.name]
        size = (graph.get("sym_int_values") or {}).get(given.name)
        try:
            return self._size(size, {}, guess=False)
        except (SandboxError, TypeError):
            return None

    def _value(self, meta: Meta, estimates: dict[str, int]) -> Value:
        return Value([self._size(size, estimates) for size in meta.sizes], element(meta.type_name))

    def _size(self, size: int | Size | None, estimates: dict[str, int], guess: bool = True) -> int:
        if type(size) is int:
            return size
        if not isinstance(size, Size):
            raise TypeError
        if size.formula not in self.formulas:
            for symbol in names_in(size.formula):
                if symbol not in self.sizes and guess:
                    self.sizes[symbol] = self._estimate(symbol, estimates.get("share"))
            self.formulas[size.formula] = int(size_of(size.formula, self.sizes))
        return self.formulas[size.formula]

    def _estimate(self, symbol: str, share: int | None) -> int:
        """For a size that depends on the data."""
        if share:
            self.program.warn(EVEN_ROUTING)
            return share
        self.program.warn("Sizes that depend on the data are taken at their upper bounds, or else as 1.")
        most = ((self.archive.program.get("range_constraints") or {}).get(symbol) or {}).get("max_val")
        return most if type(most) is int and 0 <= most <= MAX_DIMENSION else 1


def _target(node: Node) -> str:
    """`torch.ops.aten.add_.Tensor` is `add_`."""
    words = node.target.removeprefix("torch.ops.").split(".")
    return words[min(len(words) - 1, 1)]


def _names(given: Any) -> list[str]:
    if isinstance(given, list):
        return [name for each in given for name in _names(each)]
    return [given.name] if isinstance(given, Ref) else []


def _routed(nodes: list[Node]) -> dict[str, tuple[str, int]]:
    selecting = (
        node
        for node in nodes
        if len(node.inputs) == 1 and _target(node) in ("where", "nonzero", "nonzero_numpy")
    )
    selections = [name for node in selecting for name in _names(node.outputs)[:1]]
    if not selections:
        return {}
    sources = {
        name: first
        for n in nodes
        if n.inputs
        for first in _names(n.inputs[0][1])[:1]
        for name in _names(n.outputs)
    }
    choices = {name for node in nodes if _target(node) in ("topk", "argmax") for name in _names(node.outputs)}
    return routers(selections, sources, choices)
