"""Opens StableHLO text as a workload, following its calls, branches and loops."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ....errors import SandboxError
from ....limits import MAX_NESTING, MAX_OPS, MAX_STABLEHLO_BYTES
from ....units import quote
from ....workload.workload import Params, Progress, Workload
from ...text import decode, read_bytes
from ..graphs.evaluation import Evaluator, trips_while
from ..graphs.program import MISFITS, Program, Recipe, Value, VectorWork, element, may_be_mask
from ..graphs.workload import graph_workload
from .literals import numbers_in
from .ops import Call, comparison_of, reader_of
from .text import Operation, parse

Region = list[Operation]
_ARGUMENT = re.compile(r"(%[\w.$-]++) *+:([^%]*+)")
_BINDING = re.compile(r"(%[\w.$-]++) *+= *+(%[\w.$#-]++)")
_PASSED_THROUGH = ("optimization_barrier", "Sharding", "LayoutConstraint", "annotate_device_placement")
_SMALL_ELEMENTS = 64


@dataclass(frozen=True, eq=False)
class _Functions:
    by_name: dict[str, Operation]
    main: Operation
    literals: list[str]
    ops: int

    def trace(self, program: Program, params: Params, progress: Progress) -> None:
        arguments = []
        for name, text in _arguments(self.main, self.main.regions[0]):
            label = re.search(r'(?:loc\(|jax\.arg_info = )"([^"]*)', text)
            for shape, type_name in Operation("", [], 0, text).types()[:1] or [((), "i1")]:
                value = Value(shape, element(type_name))
                arguments.append(program.store(label[1] if label else name[1:], value, "input"))
        program.candidates.update(arguments)
        program.outputs = _Walk(self, program, progress).call(self.main, arguments)


def read_stablehlo(path: Path, progress: Progress) -> Workload:
    data = read_bytes(path, MAX_STABLEHLO_BYTES)
    if data.startswith(b"ML\xefR"):
        raise SandboxError(
            f"{path} is MLIR bytecode; save the module as text, with as_text() or mlir_module()"
        )
    text = decode(data, str(path)).replace("\u00a0", " ")  # from a web page
    del data
    try:
        module = parse(text, lambda fraction: progress(fraction / 4))
        by_name = {op.symbol("sym_name"): op for op in _functions(module.operations)}
        public = [op for op in by_name.values() if "private" not in op.text]
        main = by_name.get("main") or next(iter(public or by_name.values()), None)
        if not main:
            raise SandboxError("it has no func.func; save jax.jit(f).lower(*inputs).as_text() to a file")
        ops = _count(main.regions, by_name, {}, 0)
    except SandboxError as error:
        raise SandboxError(f"{path}: {error}") from None
    functions, description = (
        _Functions(by_name, main, module.literals, ops),
        f"A StableHLO module of {ops:,} ops.",
    )
    return graph_workload(path, functions, [], description, lambda fraction: progress((1 + 3 * fraction) / 4))


def _functions(operations: Region) -> Iterator[Operation]:
    for op in operations:
        if op.kind == "func" and op.regions:
            yield op
        elif op.kind == "module" and op.regions:
            yield from _functions(op.regions[0])


def _callee(op: Operation) -> str:
    """A composite is its decomposition, unless it is an op that is known by name."""
    if op.kind == "composite" and not reader_of(_kind(op)):
        return op.symbol("decomposition")
    return op.symbol() if op.kind == "call" else ""


def _kind(op: Operation) -> str:
    if op.kind == "composite":
        name = re.search(r'(?:^ *|\bname = )"((?:chlo|mhlo)\.\w+)', op.text)
        return name[1].partition(".")[2] if name else op.kind
    return op.symbol("call_target_name").removeprefix("mhlo.") if op.kind == "custom_call" else op.kind


def _count(regions: list[Region], functions: dict[str, Operation], counts: dict[str, int], depth: int) -> int:
    """The ops once every call is written out. One that names very many values counts as several."""
    if depth > 2 * MAX_NESTING:
        raise SandboxError(f"its functions call each other deeper than the limit of {2 * MAX_NESTING}")
    total = 0
    for op in (op for region in regions for op in region):
        name = _callee(op)
        if name and name not in functions:
            raise SandboxError(f"it calls {quote(name)}, which it does not define")
        if name and name not in counts:
            counts[name] = _count(functions[name].regions, functions, counts, depth + 1)
            counts[name] += len(functions[name].text) // 3000
        total += (
            max(counts.get(name, 0), bool(op.results or name)) + len(op.text) // 3000 + len(op.results) // 30
        )
        if op.kind in ("while", "case", "if", "manual_computation", "named_computation"):
            total += _count(op.regions, functions, counts, depth + 1)
        if total > MAX_OPS:
            raise SandboxError(f"with its calls written out, it has more ops than the limit of {MAX_OPS:,}")
    return total


def _arguments(op: Operation, region: Region) -> list[tuple[str, str]]:
    """The names of a region's arguments, each with the text that declares it."""
    if region and region[0].kind == "^bb":
        return _ARGUMENT.findall(region[0].text)
    return _BINDING.findall(op.text) if op.kind == "while" else _ARGUMENT.findall(op.text)


class _Walk:
    def __init__(self, functions: _Functions, program: Program, progress: Progress) -> None:
        self.functions, self.program, self.progress = functions, program, progress
        self.evaluator = Evaluator()
        self.constants: dict[int, Value] = {}  # by position, so that each call shares a function's weights
        self.visited = 0

    def call(self, function: Operation, arguments: list[Value]) -> list[Value]:
        return self._region(function, function.regions[0], arguments, {})

    def _region(
        self, owner: Operation, region: Region, arguments: list[Value], bound: dict[str, Value]
    ) -> list[Value]:
        names = [name for name, _ in _arguments(owner, region)] if arguments else []
        if len(names) != len(arguments):
            raise SandboxError(
                f"a {quote(owner.kind)} is given {len(arguments)} values, and takes {len(names)}"
            )
        bound |= zip(names, arguments, strict=True)
        for op in region:
            if op.kind == "return":
                return _read(op.operands(), bound)
            if op.results:
                self.visited += 1
                if self.visited % 256 == 0:
                    self.progress(min(self.visited / self.functions.ops, 1.0))
                results = self._visit(op, bound)
                if len(results) != len(op.results):
                    raise SandboxError(f"{quote(op.results[0])} has no type, or the wrong number of results")
                bound |= zip(op.results, results, strict=True)
        raise SandboxError(f"a {quote(owner.kind)} does not end in a return")

    def _visit(self, op: Operation, bound: dict[str, Value]) -> list[Value]:
        kind = _kind(op)
        if kind == "constant":
            return [self._constant(op)] if op.types() else []
        declared = [name for name, _ in _arguments(op, [])] if op.regions and kind != "while" else []
        pairs = _BINDING.findall(op.text) if kind == "while" else []
        names = [start for _, start in pairs] or [
            name for name in op.operands() if name not in declared or name in bound
        ]
        inputs = _read(names[: 2 * len(op.results)] if kind == "reduce" else names, bound)
        if callee := _callee(op):
            return self.call(self.functions.by_name[callee], inputs)
        if kind == "while" and len(op.regions) == 2:
            return self._while(op, inputs, bound)
        if kind in ("case", "if") and op.regions and inputs:
            return self._branch(op, inputs[0], bound)
        if kind in ("manual_computation", "named_computation") and op.regions:
            return self._region(op, op.regions[0], inputs[: len(declared)], bound)
        if kind in _PASSED_THROUGH:
            return inputs
        outputs = [Value(shape, element(name)) for shape, name in op.types()[-len(op.results) :]]
        name, reader = f"{kind}.{op.results[0][1:]}", reader_of(kind)
        try:
            reader(Call(self.program, name, op, inputs, outputs)) if reader else self.program.leave_out(
                kind, inputs, outputs
            )
        except MISFITS:
            self.program.leave_out(kind, inputs, outputs, name)
        return outputs

    def _constant(self, op: Operation) -> Value:
        if op.position not in self.constants:
            shape, type_name = op.types()[-1]
            value = self.constants[op.position] = Value(shape, element(type_name))
            literal = re.search(r"dense<([^>]*)>", op.text)
            text = literal[1] if literal else "#"
            if text[1:].isdigit() and text[0] == "#" and int(text[1:]) < len(self.functions.literals):
                text = self.functions.literals[int(text[1:])] or "#"
            is_wanted = value.elements <= _SMALL_ELEMENTS or may_be_mask(shape, value.element)
            data = numbers_in(text, (shape, type_name)) if is_wanted or text[:1] not in '#["' else None
            if data is not None and data.size == 1:
                value.data = np.broadcast_to(data.reshape(()), shape)
                if value.elements > 1:  # a fill
                    fill = VectorWork("fill", ("copy",))
                    self.constants[op.position] = self.program.add(
                        "fill", fill, [], value, recipe=Recipe("each")
                    )
            elif value.element.dtype:
                self.program.store(f"constant.{op.results[0][1:]}", value, "weight")
            if data is not None and data.size == value.elements:
                value.data = data.reshape(shape)
        return self.constants[op.position]

    def _branch(self, op: Operation, chooser: Value, bound: dict[str, Value]) -> list[Value]:
        branches = [partial(self._region, op, region, [], bound) for region in op.regions]
        index = self.evaluator.number(chooser)
        if index is None:
            results: list[Value] = self.program.costliest(branches)
            return results
        index = int(not index) if op.kind == "if" else index
        return branches[index if 0 <= index < len(branches) else -1]()

    def _while(self, op: Operation, starts: list[Value], bound: dict[str, Value]) -> list[Value]:
        body = op.regions[1]
        names, returned = [name for name, _ in _arguments(op, body)], _returned(body)
        if not len(starts) == len(names) == len(returned):
            raise SandboxError(f"the loop {quote(op.results[0])} does not return what it takes")
        trips = self._trips(op, starts, bound)
        with self.program.loop(f"while.{op.results[0][1:].partition('#')[0]}", trips):
            carries = [
                start if name == result else self.program.carry(start)
                for start, name, result in zip(starts, names, returned, strict=True)
            ]
            results = self._region(op, body, carries, bound)
        for result, carry in zip(results, carries, strict=True):
            self.program.hand_on(result, carry)
        return results

    def _trips(self, op: Operation, starts: list[Value], bound: dict[str, Value]) -> int:
        """From a counter that the body steps and the condition compares with a constant."""
        condition, body = op.regions
        returned = _returned(body)
        with self.program.loop("condition", 0):
            self._region(op, condition, starts, bound)
        places = {name: place for place, (name, _) in enumerate(_arguments(op, condition))}
        makers = {each.results[0]: each for each in body if each.results}
        tests = [each for each in condition if each.kind == "compare" and len(each.operands()) == 2]
        for test in tests:
            left, right = (self.evaluator.number(bound[name]) for name in test.operands())
            steps = [
                self._step(makers.get(returned[places[name]]), makers, bound) if name in places else 0
                for name in test.operands()
            ]
            if left is not None and right is not None:
                trips = trips_while(comparison_of(test), left - right, steps[0] - steps[1])
                if trips is not None:
                    if len(tests) > 1:
                        self.program.warn(
                            "A loop may end early on some data, and is taken to run all its trips."
                        )
                    return trips
        return self.program.assumed_trips()

    def _step(self, maker: Operation | None, makers: dict[str, Operation], bound: dict[str, Value]) -> int:
        """What an op adds to a counter, or 0."""
        if not maker or maker.kind not in ("add", "subtract"):
            return 0
        for name in reversed(maker.operands()):
            inner = makers.get(name)
            value = (
                self._constant(inner)
                if inner and inner.kind == "constant" and inner.types()
                else bound.get(name)
            )
            if value and value.data is not None and (step := self.evaluator.number(value)):
                return step if maker.kind == "add" else -step
        return 0


def _returned(region: Region) -> list[str]:
    return next((op.operands() for op in region if op.kind == "return"), [])


def _read(names: list[str], bound: dict[str, Value]) -> list[Value]:
    for name in names:
        if name not in bound:
            raise SandboxError(f"it reads {quote(name)} before making it")
    return [bound[name] for name in names]
