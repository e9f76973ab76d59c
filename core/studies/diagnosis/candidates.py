"""The edits worth trying on a chip, drawn from the parts that it has and lacks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ...chip.chip import Chip, setting_at
from ...chip.costs import resolve
from ...chip.parts import KINDS, MatrixUnit, Part, Zone
from ...chip.physical import Physical
from ...chip.rules import main_memory, why_not
from ...chip.technology import RETICLE_MM2
from ...dtypes import DTYPES, ELEMENT_BYTES
from ...errors import SandboxError
from ...units import Delay, Rate
from ...workload.workload import Workload

if TYPE_CHECKING:
    from ...results.result import Result

Group = Literal["chip", "compiler", "precision", "workload"]

# Each is tried in turn until the die stays inside the reticle.
_GROWTH = (2.0, 1.5, 1.25, 1.125, 1.05)
_CLOCK_GROWTH = (1.2, 1.1)
_POWER_GROWTH = (1.25,)
_LARGER = {
    "matrix_unit": ("count",),
    "vector_unit": ("lanes", "exp_rate"),
    "register_file": ("capacity",),
    "scratchpad": ("capacity", "bandwidth"),
    "tensor_memory": ("columns", "bandwidth"),
    "cache": ("capacity", "bandwidth", "misses_in_flight"),
    "copy_engine": ("bandwidth", "in_flight", "multicast"),
    "sparse_core": ("count", "reads_in_flight"),
    "dram": ("bandwidth",),
    "link": ("bandwidth",),
}
_SWITCHED: dict[str, dict[str, tuple[Any, ...]]] = {
    "matrix_unit": {
        "asynchronous": (True,),
        "overlap_weights": (True,),
        "operands": ("scratchpad",),
        "dataflow": ("ws", "os", "is"),
    },
    "cache": {"policy": ("lru", "srrip")},
    "sparse_core": {"merge_duplicates": (True,)},
    "dram": {"technology": ("3d-stacked",)},
}
_BEST_COMPILER = {
    "tile": None,
    "buffers": None,
    "fusion": True,
    "shapes": "dynamic",
    "tile_menu": "fitted",
    "split_k": True,
    "softmax_overlap": True,
}
_NARROWER_TYPES = ("bf16", "fp8", "int8", "fp4", "int4")


@dataclass(frozen=True, slots=True)
class Edit:
    """One change to a chip or its workload. `part` names the part that it changes or adds."""

    label: str
    group: Group
    part: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # for `Chip.with_values`
    params: Mapping[str, Any] = field(default_factory=dict)  # for `Workload.with_params`
    added: tuple[str, Zone] | None = None  # a kind of part, and where it goes

    def apply(self, chip: Chip, work: Workload) -> tuple[Chip, Workload]:
        """The chip and workload with this change made."""
        if self.added:
            chip = chip.with_part(self.added[0], self.part, self.added[1])
        return chip.with_values(self.values), work.with_params(**self.params)


def candidates(chip: Chip, work: Workload, result: "Result") -> list[Edit]:
    """Edits that give a valid chip inside the reticle. `result` is the run that they should improve."""
    physical = resolve(chip)
    ladders = [
        *([edit] for edit in _compiler_edits(chip)),
        *([edit] for edit in _precision_edits(chip, work)),
        *([edit] for edit in _remedies(chip, work, result)),
        _growing(chip, physical, "cores", _GROWTH),
        _growing(chip, physical, "clock", _CLOCK_GROWTH),
        _growing(chip, physical, "power_limit", _POWER_GROWTH),
        *(ladder for part in chip.core + chip.shared for ladder in _part_edits(chip, physical, part)),
        *_additions(chip),
    ]
    first = (next((edit for edit in ladder if _can_be_built(edit, chip, work)), None) for ladder in ladders)
    return [edit for edit in first if edit]


def _can_be_built(edit: Edit, chip: Chip, work: Workload) -> bool:
    try:
        return resolve(edit.apply(chip, work)[0]).fits_reticle
    except SandboxError:
        return False


def _setting(chip: Chip, path: str, value: Any, old: Any = None) -> Edit:
    setting, owner = setting_at(chip, path), path.rpartition(".")[0]
    old = chip.value(path) if old is None else old
    name = f"{owner.capitalize() if owner == 'compiler' else owner} {setting.label.lower()}"
    label = f"{name if owner else setting.label}: {setting.format(old)} → {setting.format(value)}"
    if owner == "compiler":
        return Edit(label, "compiler", None, {path: value})
    return Edit(label, "chip", owner or None, {path: value})


def _three_figures(value: float) -> float:
    return float(f"{value:.3g}")


def _growing(chip: Chip, physical: Physical, path: str, factors: tuple[float, ...]) -> list[Edit]:
    owner, _, key = path.rpartition(".")
    old = chip.value(path)
    if old is None and key == "bandwidth":
        old = Rate(_three_figures(physical.parts[owner].bandwidth_bytes_per_s / chip.clock), per_clock=True)
    elif old is None and key == "misses_in_flight":
        old = round(physical.parts[owner].misses_in_flight)
    if old is None:
        return []
    step = 1024 if setting_at(chip, path).kind == "size" else 1

    def grown(factor: float) -> Any:
        if isinstance(old, Rate):
            return Rate(round(old.value * factor, 3), old.per_clock)
        return round(old * factor / step) * step if isinstance(old, int) else _three_figures(old * factor)

    return [_setting(chip, path, new, old) for new in map(grown, factors) if new != old]


def _part_edits(chip: Chip, physical: Physical, part: Part) -> Iterator[list[Edit]]:
    for key in _LARGER.get(part.kind, ()):
        yield _growing(chip, physical, f"{part.name}.{key}", _GROWTH)
    for key, choices in _SWITCHED.get(part.kind, {}).items():
        for choice in choices:
            if choice != getattr(part, key):
                yield [_setting(chip, f"{part.name}.{key}", choice)]
    if part.kind == "copy_engine":
        for path in (f"{part.name}.issue_interval", f"{part.name}.row_interval"):
            delay = chip.value(path)
            yield [_setting(chip, path, Delay(delay.value / 2, delay.in_clocks))]
    if isinstance(part, MatrixUnit):
        yield from ([edit] for edit in _recut(part))


def _recut(unit: MatrixUnit) -> Iterator[Edit]:
    """The same cells as more small arrays, or as fewer large ones."""
    shapes = []
    if unit.rows % 2 == unit.cols % 2 == 0:
        shapes.append((unit.count * 4, unit.rows // 2, unit.cols // 2))
    if unit.count % 4 == 0:
        shapes.append((unit.count // 4, unit.rows * 2, unit.cols * 2))
    for count, rows, cols in shapes:
        values = {f"{unit.name}.count": count, f"{unit.name}.rows": rows, f"{unit.name}.cols": cols}
        label = f"{unit.name} arrays: {unit.count} of {unit.rows} × {unit.cols} → {count} of {rows} × {cols}"
        yield Edit(label, "chip", unit.name, values)


def _additions(chip: Chip) -> Iterator[list[Edit]]:
    names = {part.name for part in chip.core + chip.shared}
    for kind, model in KINDS.items():
        for zone in model.zones:
            if why_not(chip, kind, zone) or any(part.kind == kind for part in getattr(chip, zone)):
                continue
            new = next(
                part for part in getattr(chip.with_part(kind, zone=zone), zone) if part.name not in names
            )
            noun = model.label if model.label[1:] != model.label[1:].lower() else model.label.lower()
            label = f"Add {new.name}, a {'shared' if zone == 'shared' else 'per-core'} {noun}"
            if kind not in ("cache", "scratchpad"):
                yield [Edit(label, "chip", new.name, added=(kind, zone))]
                continue
            path, size = f"{new.name}.capacity", new.__dict__["capacity"]
            shown = setting_at(chip.with_part(kind, zone=zone), path).format
            yield [
                Edit(
                    f"{label} of {shown(size >> halvings)}",
                    "chip",
                    new.name,
                    {path: size >> halvings},
                    {},
                    (kind, zone),
                )
                for halvings in range(4)
            ]


def _compiler_edits(chip: Chip) -> Iterator[Edit]:
    for key, best in _BEST_COMPILER.items():
        if getattr(chip.compiler, key) != best:
            yield _setting(chip, f"compiler.{key}", best)
    if forced := chip.compiler.op_tiles:
        values = {f"compiler.tile.{op}": None for op in forced}
        yield Edit("Let the compiler choose every op's tile", "compiler", None, values)


def _precision_edits(chip: Chip, work: Workload) -> Iterator[Edit]:
    """One edit for each narrower width, in a type that the matrix unit has if there is one."""
    unit = next(part for part in chip.core if isinstance(part, MatrixUnit))
    for parameter in work.parameters:
        old: Any = work.params[parameter.name]
        old = work.params.get("dtype") if old == "auto" else old
        if old not in DTYPES or not set(_NARROWER_TYPES) <= set(parameter.choices):
            continue
        narrower = [t for t in DTYPES if t in _NARROWER_TYPES and ELEMENT_BYTES[t] < ELEMENT_BYTES[old]]
        for width in sorted({ELEMENT_BYTES[dtype] for dtype in narrower}, reverse=True):
            new = max((t for t in narrower if ELEMENT_BYTES[t] == width), key=unit.rate)
            label, params = f"{parameter.label}: {old} → {new}", {parameter.name: new}
            if parameter.name == "dtype" and not unit.rate(new):
                rate = max(unit.rate(t) * ELEMENT_BYTES[t] for t in DTYPES) / width
                values = {f"{unit.name}.rate_{new}": rate}
                yield Edit(f"{label}, added to {unit.name}", "precision", unit.name, values, params)
            else:
                yield Edit(label, "precision", None, {}, params)


def _remedies(chip: Chip, work: Workload, result: "Result") -> Iterator[Edit]:
    """Ways out for a design that cannot hold its model or be made."""
    if not result.fits_reticle:
        yield _setting(chip, "dies", int(result.area_mm2 // RETICLE_MM2) + 1)
    if result.fits_memory:
        return
    main, chips = main_memory(chip), int(work.params.get("chips", 1))
    doublings = (-(-result.chips_needed // chips) - 1).bit_length()
    yield _setting(chip, f"{main.name}.capacity", main.capacity << doublings)
    if "chips" in work.params:
        yield Edit(f"Chips: {chips} → {chips << doublings}", "workload", params={"chips": chips << doublings})
