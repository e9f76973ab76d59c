"""A model together with the values of its parameters."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from ..chip.settings import suggest
from ..errors import SandboxError
from ..units import quote
from .ops import Graph
from .parameters import CHIPS, Parameter, Value
from .parameters import Params as Params
from .splits import SPLIT_PARAMETERS, Divisible, Split, check_pinned, pinned, split_of
from .training import with_training

Progress = Callable[[float], None]  # takes the fraction done, and may raise Cancelled
Made = TypeVar("Made")

_MOST_REMEMBERED = 256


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
    trains: bool = False  # it builds the forward pass, which `phase` may extend to a training step
    splits: bool = False  # it builds the whole model, which the compiler splits among chips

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


def splittable(model: Model, tensor_only: bool = False) -> Model:
    """`model`, which builds a whole forward pass, with the parameters that split it among chips."""
    added = (CHIPS,) if tensor_only else SPLIT_PARAMETERS
    return replace(model, parameters=(*model.parameters, *added), trains=True, splits=True)


@dataclass(frozen=True, repr=False)
class Workload:
    """What a chip runs. Immutable; `load_workload(source, **params)` gives it again."""

    name: str
    title: str
    source: str
    _model: Model
    description: str = ""
    _changed: tuple[tuple[str, Value], ...] = ()
    group: str = ""  # the heading under which a preset is listed
    _made: dict[tuple[Hashable, int], Any] = field(default_factory=dict, init=False, compare=False)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What each parameter is, and what it may be."""
        return self._model.parameters

    @property
    def params(self) -> Mapping[str, Value]:
        """The value of every parameter."""
        return MappingProxyType(self._values)

    @cached_property
    def _values(self) -> dict[str, Value]:
        return {p.name: p.default for p in self.parameters} | dict(self._changed)

    def with_params(self, /, **values: object) -> "Workload":
        """A copy with other values, which may be text as typed: "4096", "4k", "true"."""
        try:
            params = {**self.params, **self._model.parse(values)}
        except SandboxError as error:
            raise self._named(error) from None
        changed = tuple((p.name, params[p.name]) for p in self.parameters if params[p.name] != p.default)
        return self if changed == self._changed else replace(self, _changed=changed)

    @property
    def trains(self) -> bool:
        return self._model.trains and self._values.get("phase") == "train"

    @property
    def splits(self) -> bool:
        """Whether its graph is the whole model's, which the compiler splits among chips."""
        return self._model.splits

    def graph(self, seed: int = 0, progress: Progress | None = None) -> Graph:
        """The ops to run, before the compiler splits them. Parameters that conflict are refused."""

        def whole() -> Graph:
            forward = self.forward(seed, progress=progress)
            if self.splits:
                self.given_split(seed)
            copies = 1 if self.splits else forward.chips
            return with_training(forward, copies) if self.trains else forward

        return self.remembered("graph", seed, whole)

    def forward(self, seed: int = 0, batch: int = 0, progress: Progress | None = None) -> Graph:
        """The forward pass alone, for another `batch` if one is given."""
        batch = 0 if batch == self._values.get("batch") else batch

        def build() -> Graph:
            params = self._values | {"batch": batch} if batch else self._values
            request = Request(seed if self._model.seeded else 0, progress or (lambda fraction: None))
            graph = self._model.build(self._model.shape, params, request)
            left_out = self._model.warnings
            return replace(graph, warnings=left_out + graph.warnings) if left_out else graph

        return self.remembered(("forward", batch), seed, build)

    def given_split(self, seed: int = 0) -> Split | None:
        """The split that the parameters give, or None if they ask for the best."""

        def read() -> Split | None:
            params, forward = self._values, self.forward(seed)
            if params.get("split") == "best":
                check_pinned(params, Divisible.of(forward))
                return None
            if params["chips"] == 1 and not pinned(params):
                return Split(micro_batch=int(params["batch"]))
            return split_of(params, Divisible.of(forward))

        return self.remembered("split", seed, read)

    def remembered(self, key: Hashable, seed: int, make: Callable[[], Made]) -> Made:
        """What `make` derives from this workload. Asking again gives the same object, as a rule."""
        key = (key, seed if self._model.seeded else 0)
        if key in self._made:
            made: Made = self._made[key]
            return made
        try:
            made = make()
        except SandboxError as error:
            raise self._named(error) from None
        # Neither a spread over many seeds nor a long search may keep all that it made.
        for old in list(self._made):
            if old[1] != key[1] or len(self._made) >= _MOST_REMEMBERED:
                self._made.pop(old, None)
        self._made[key] = made
        return made

    def _named(self, error: SandboxError) -> SandboxError:
        named = str(error).startswith((f"{self.source}, ", f"{self.source}: "))
        return error if named else SandboxError(f"{self.source}: {error}")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_made": {}}

    def __repr__(self) -> str:
        values = "".join(f", {name}={value!r}" for name, value in self.params.items())
        return f"Workload({self.source!r}{values})"
