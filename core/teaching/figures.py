"""The figures that a lesson can name, such as `time`, `hbm.traffic` or `start.loss.padding`."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from ..chip.chip import GROUPS, Chip, setting_at
from ..chip.costs import resolve
from ..chip.parts import KINDS, Part
from ..chip.settings import settings_of, suggest
from ..errors import SandboxError
from ..results.metrics import METRICS, Metric
from ..results.result import Result, Tiling
from ..results.simulate import simulate
from ..studies.spread import spread
from ..units import Delay, Rate, quote
from .formulas import STYLES, Figure
from .setups import Setup

if TYPE_CHECKING:
    from ..serving.served import Served

Value = TypeVar("Value")

CAUSES = (
    "padding", "idle_cores", "fill", "bandwidth", "latency", "vector", "sync", "lookups", "collectives",
    "launch", "throttling", "unexplained", "software", "bubble", "recompute",
)  # fmt: skip
_SETTINGS = {setting.name for setting in settings_of(Chip) if not setting.auto}  # `clock` is a metric too
_METRICS = {
    word: row for row in METRICS.values() if not row.served for word in {row.short, row.name} - _SETTINGS
}
_SERVED = {word: row for row in METRICS.values() if row.served for word in (row.short, row.name)}
_FLAGS = ("fits_memory", "buildable", "steady")
_STYLE_OF = {show: style for style, show in STYLES.items()}
_SETTING_STYLES = ("size", "frequency", "power", "area")
_SPREAD_REPEATS = 20


class Absent(SandboxError):
    """A figure of a part that the chip does not have, which the learner may be about to add."""


class Figures:
    """One setup's figures. It is simulated, unless its `result` is known."""

    def __init__(self, setup: Setup, result: Result | None = None) -> None:
        self.setup = setup
        self.result = result or simulate(setup.chip, setup.workload, rotate=1 if setup.steady else None)

    def named(self, name: str) -> Figure:
        owner, _, key = name.partition(".")
        if name == "spread":
            return Figure(self._spread, "%")
        if name in _METRICS or name in _FLAGS:
            return self._total(name)
        if owner == "params":
            return Figure(_pick(dict(self.setup.workload.params), key, "a parameter"))
        if owner == "count" and key:
            return Figure(len(self._parts_of_kind(_pick({kind: kind for kind in KINDS}, key, "a kind"))))
        if owner == "loss" and key:
            return self._loss(key)
        if owner == "served" and key:
            return self._of_serving(key)
        if owner == "package" and key:
            return self._of_package(key)
        if owner == "tile" and key:
            return self._of_tiling(key)
        if key and owner not in GROUPS:
            return self._of_part(self._part(owner), key)
        try:
            return self._setting(name)
        except SandboxError:
            if key:
                raise
            raise SandboxError(
                f"{quote(name)} is not a figure; {suggest(name, [*_METRICS, *_FLAGS])}"
            ) from None

    def _total(self, name: str) -> Figure:
        if name in _FLAGS:
            return Figure(self.setup.steady if name == "steady" else getattr(self.result, name))
        return _of_metric(_METRICS[name], self.result)

    @cached_property
    def _spread(self) -> float:
        times_s = spread(self.setup.chip, self.setup.workload, _SPREAD_REPEATS).times_s
        return max(times_s) / min(times_s) - 1

    @cached_property
    def _served(self) -> "Served | SandboxError":
        """The cheapest deployment at the target that the Serving tab opens with, or why there is none."""
        from ..serving.frontier import best_serving
        from ..serving.traffic import Traffic
        from ..studies.study.model import Target

        target, setup = Target(), self.setup
        traffic = Traffic(target.prompt, target.output)
        try:
            return best_serving(setup.chip, setup.workload, traffic, target.speed, target.max_chips)
        except SandboxError as error:
            return error

    @cached_property
    def _tiling(self) -> Tiling:
        """Of the tiled op that takes longest."""
        for op in sorted(self.result.ops, key=lambda op: -op.time_s * op.repeat):
            if op.tiling is not None:
                return op.tiling
        raise Absent("this workload has no tiled op")

    def _parts_of_kind(self, kind: str) -> list[Part]:
        return [part for part in self.setup.chip.core + self.setup.chip.shared if part.kind == kind]

    def _part(self, name: str) -> Part:
        """A kind stands for the outermost part of that kind, whatever the learner has named it."""
        try:
            return self.setup.chip.part(name)
        except SandboxError as error:
            if of_kind := self._parts_of_kind(name):
                return of_kind[-1]
            raise Absent(str(error)) from None

    def _loss(self, key: str) -> Figure:
        cause, _, part = key.partition(".")
        _pick(dict.fromkeys(CAUSES), cause, "a cause")
        wanted = f"{cause}:{self._part(part).name}" if part else cause
        lost_s = sum(s for name, s in self.result.losses.items() if wanted in (name, name.partition(":")[0]))
        return Figure(lost_s / self.result.time_s, "%")

    def _of_serving(self, key: str) -> Figure:
        row = _pick(_SERVED | dict.fromkeys(("chips", "users")), key, "a figure of serving")
        if isinstance(served := self._served, SandboxError):
            raise Absent(str(served))
        return _of_metric(row, served) if row else Figure(getattr(served, key))

    def _of_package(self, key: str) -> Figure:
        package = resolve(self.setup.chip).package
        assembly, bill = package.assembly, package.bill
        limits = {limit.name: limit.used / limit.allowed for limit in package.limits}
        figures = {
            "die_area": Figure(assembly.die_mm2, "area"),
            "die_yield": Figure(bill.die_yield, "%"),
            "stacks": Figure(assembly.mounted("interposer")),
            **{
                f"{cause.split()[0].lower()}_cost": Figure(usd, "usd") for cause, usd in bill.by_cause.items()
            },
            **{
                name.lower().replace(" ", "_"): Figure(limits.get(name, 0.0), "%")
                for name in ("Reticle", "Die edge", "Interposer")
            },
        }
        return _pick(figures, key, "a figure of the package")

    def _of_tiling(self, key: str) -> Figure:
        tiling = self._tiling
        sizes = dict(zip("mnk", tiling.tile, strict=True))
        counts = {name: getattr(tiling, name) for name in ("buffers", "resident", "waves")}
        return Figure(_pick(sizes | counts | {"count": tiling.tiles}, key, "a figure of the tile"))

    def _of_part(self, part: Part, key: str) -> Figure:
        if key == "footprint":
            return Figure(self._tiling.footprint_bytes.get(part.name, 0.0), "size")
        counted = self.result.parts[part.name]
        figures = {
            "utilization": Figure(counted.utilization, "%"),
            "traffic": Figure(counted.read_bytes + counted.write_bytes, "bytes"),
            "hit_rate": Figure(counted.hit_rate or 0.0, "%"),
            "energy": Figure(counted.energy_j, "energy"),
            "tag_energy": Figure(
                counted.energy_j * resolve(self.setup.chip).parts[part.name].tag_share, "energy"
            ),
            "area": Figure(counted.area_mm2, "area"),
        }
        return figures[key] if key in figures else self._setting(f"{part.name}.{key}")

    def _setting(self, path: str) -> Figure:
        chip = self.setup.chip
        value, setting = chip.value(path), setting_at(chip, path)
        if isinstance(value, Rate):
            return Figure(value.value * (chip.clock if value.per_clock else 1), "rate")
        if isinstance(value, Delay):
            return Figure(value.value / (chip.clock if value.in_clocks else 1), "time")
        if value is None or setting.kind == "tile":
            return Figure(setting.format(value))
        return Figure(value, setting.kind if setting.kind in _SETTING_STYLES else "number")


def _of_metric(row: Metric, subject: object) -> Figure:
    by_unit = {"": "%", "FLOP/s": "flops"}.get(row.unit, "number")
    return Figure(row.of(subject), _STYLE_OF.get(row.show, by_unit))


def _pick(known: Mapping[str, Value], key: str, what: str) -> Value:
    if key not in known:
        raise SandboxError(f"{quote(key)} is not {what}; {suggest(key, known)}")
    return known[key]
