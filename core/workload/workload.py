"""A model together with the values of its parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

from ..chip.settings import suggest
from ..errors import SandboxError
from ..units import quote
from .ops import Graph
from .parameters import Parameter, Value

Params = Mapping[str, Any]
Progress = Callable[[float], None]  # takes the fraction done, and may raise Cancelled


class Request(NamedTuple):
    seed: int
    progress: Progress


@dataclass(frozen=True)
class Model:
    """Makes graphs by `build(shape, params, request)`. `shape` is whatever the parameters cannot change."""

    parameters: tuple[Parameter, ...]
    build: Callable[[Any, Params, Request], Graph]
    shape: Any = field(default=None, repr=False)
    seeded: bool = False  # whether the graph itself, and not only its lookups, depends on the seed
    warnings: tuple[str, ...] = ()  # what was left out in reading it

    def with_defaults(self, values: Mapping[str, object]) -> "Model":
        parsed = self.parse(values)
        return replace(
            self, parameters=tuple(replace(p, default=parsed.get(p.name, p.default)) for p in self.parameters)
        )

    def parse(self, values: Mapping[str, object]) -> dict[str, Value]:
        known = {parameter.name: parameter for parameter in self.parameters}
        for name in values.keys() - known.keys():
            raise SandboxError(f"there is no parameter {quote(name)}; {suggest(name, known)}")
        return {name: known[name].parse(value) for name, value in values.items()}


@dataclass(frozen=True, repr=False)
class Workload:
    """What a chip runs. Immutable; `load_workload(source, **params)` gives it again."""

    name: str
    title: str
    source: str
    _model: Model
    description: str = ""
    _changed: tuple[tuple[str, Value], ...] = ()
    _graphs: dict[int, Graph] = field(default_factory=dict, init=False, compare=False)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What each parameter is, and what it may be."""
        return self._model.parameters

    @property
    def params(self) -> Mapping[str, Value]:
        """The value of every parameter."""
        return MappingProxyType({p.name: p.default for p in self.parameters} | dict(self._changed))

    def with_params(self, /, **values: object) -> "Workload":
        """A copy with other values, which may be text as typed: "4096", "4k", "true"."""
        try:
            params = {**self.params, **self._model.parse(values)}
        except SandboxError as error:
            raise self._named(error) from None
        changed = tuple((p.name, params[p.name]) for p in self.parameters if params[p.name] != p.default)
        return self if changed == self._changed else replace(self, _changed=changed)

    def graph(self, seed: int = 0, progress: Progress | None = None) -> Graph:
        """The ops to run. Asking again gives the same object, unless a seed that matters has changed."""
        seed = seed if self._model.seeded else 0
        graph = self._graphs.get(seed)
        if graph is None:
            request = Request(seed, progress or (lambda fraction: None))
            try:
                graph = self._model.build(self._model.shape, self.params, request)
            except SandboxError as error:
                raise self._named(error) from None
            graph = replace(graph, warnings=self._model.warnings + graph.warnings)
            self._graphs.clear()  # a spread over many seeds must not keep them all
            self._graphs[seed] = graph
        return graph

    def _named(self, error: SandboxError) -> SandboxError:
        return error if str(error).startswith(f"{self.source}, ") else SandboxError(f"{self.source}: {error}")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_graphs": {}}

    def __repr__(self) -> str:
        values = "".join(f", {name}={value!r}" for name, value in self.params.items())
        return f"Workload({self.source!r}{values})"
