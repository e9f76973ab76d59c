"""The edits worth trying on a chip, drawn from the parts that it has and lacks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...chip.chip import Chip, setting_at
from ...chip.costs import resolve
from ...chip.parts import KINDS, MatrixUnit, Part
from ...chip.physical import Physical
from ...chip.rules import why_not
from ...dtypes import DTYPES, ELEMENT_BYTES, FORMATS
from ...errors import SandboxError
from ...units import Delay, Rate
from ...workload.workload import Workload
from .edit import Edit, scaled, setting_edit
from .remedies import remedies

if TYPE_CHECKING:
    from ...results.result import Result

# Each is tried in turn until the chip can still be built.
_GROWTH = (2.0, 1.5, 1.25, 1.125, 1.05)
_CLOCK_GROWTH = (1.2, 1.1)
_POWER_GROWTH = (1.25, 1.1)
_BEST_COMPILER = {
    "tile": None,
    "buffers": None,
    "fusion": True,
    "shapes": "dynamic",
    "tile_menu": "fitted",
    "split_k": True,
    "split_ungrouped": True,
    "cache_write_ops": 1.0,
    "softmax_overlap": True,
    "preload_weights": None,
}
_KERNEL_SIZES = ("kernel_rows", "kernel_columns", "prefill_rows", "decode_rows")
_NARROWER_TYPES = ("bf16", "fp8", "int8", "fp4", "int4")


def candidates(chip: Chip, work: Workload, result: "Result") -> list[Edit]:
    """Edits that give a chip that can be built. `result` is the run that they should improve."""
    physical = resolve(chip)
    # Links and networks carry nothing until the work spans chips.
    parts = [part for part in chip.core + chip.shared if result.chips > 1 or not _joins_chips(type(part))]
    ladders = [
        *([edit] for edit in _compiler_edits(chip, result)),
        *remedies(chip, work, result),
        _growing(chip, physical, "cores", _GROWTH),
        _growing(chip, physical, "clock", _CLOCK_GROWTH),
        _growing(chip, physical, "power_limit", _POWER_GROWTH),
        _growing(chip, physical, "die_to_die", _GROWTH),
        *(ladder for part in parts for ladder in _part_edits(chip, physical, part)),
        *_additions(chip, result.chips),
        *([edit] for edit in (*_precision_edits(chip, work), *_sparsity_edits(work))),
    ]
    first = (next((edit for edit in ladder if _can_be_built(edit, chip, work)), None) for ladder in ladders)
    return [edit for edit in first if edit]


def _joins_chips(model: type[Part]) -> bool:
    return model.off_die and not model.is_memory


def _can_be_built(edit: Edit, chip: Chip, work: Workload) -> bool:
    try:
        return resolve(edit.apply(chip, work)[0]).buildable
    except SandboxError:
        return False


def _growing(chip: Chip, physical: Physical, path: str, factors: tuple[float, ...]) -> list[Edit]:
    """More of a setting, or less of a delay. An automatic one starts from its present value."""
    owner, _, key = path.rpartition(".")
    old = chip.value(path)
    if old is None and key == "bandwidth":
        old = Rate(float(f"{physical.parts[owner].bandwidth_bytes_per_s / chip.clock:.3g}"), per_clock=True)
    elif old is None and key == "misses_in_flight":
        old = round(physical.parts[owner].misses_in_flight)
    elif old is None and key == "die_to_die" and chip.dies > 1:
        old = Rate(float(f"{physical.die_port_bytes_per_s:.3g}"))
    if old is None:
        return []
    values = (scaled(chip, path, old, 1 / by if isinstance(old, Delay) else by) for by in factors)
    return [setting_edit(chip, path, new, old) for new in values if new != old]


def _part_edits(chip: Chip, physical: Physical, part: Part) -> Iterator[list[Edit]]:
    for key in part.growable:
        yield _growing(chip, physical, f"{part.name}.{key}", _GROWTH)
    for key, choices in part.alternatives.items():
        for choice in choices:
            if choice != getattr(part, key):
                yield [setting_edit(chip, f"{part.name}.{key}", choice)]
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


def _additions(chip: Chip, chips: int) -> Iterator[list[Edit]]:
    """A part of each kind that a zone lacks, and a second matrix unit of another shape."""
    names = {part.name for part in chip.core + chip.shared}
    for kind, model in KINDS.items():
        for zone in model.zones:
            like = sum(part.kind == kind for part in getattr(chip, zone))
            if (
                why_not(chip, kind, zone)
                or like > (model is MatrixUnit)
                or (_joins_chips(model) and chips == 1)
            ):
                continue
            larger = chip.with_part(kind, zone=zone)
            new = next(part for part in getattr(larger, zone) if part.name not in names)
            noun = model.label if model.label[1:] != model.label[1:].lower() else model.label.lower()
            label = f"Add {new.name}, a {'shared' if zone == 'shared' else 'per-core'} {noun}"
            if isinstance(new, MatrixUnit):
                label += f" of {new.rows} × {new.cols}"
            if not model.is_memory:
                yield [Edit(label, "chip", new.name, added=(kind, zone))]
                continue
            path = f"{new.name}.capacity"
            shown, sizes = setting_at(larger, path).format, (larger.value(path) >> by for by in range(4))
            yield [
                Edit(f"{label} of {shown(size)}", "chip", new.name, {path: size}, added=(kind, zone))
                for size in sizes
            ]


def _compiler_edits(chip: Chip, result: "Result") -> Iterator[Edit]:
    for key, best in _BEST_COMPILER.items():
        if getattr(chip.compiler, key) != best:
            yield setting_edit(chip, f"compiler.{key}", best)
    if padded := [key for key in _KERNEL_SIZES if getattr(chip.compiler, key) > 1]:
        yield Edit(
            "Give the library kernels of any size", "compiler", None, {f"compiler.{key}": 1 for key in padded}
        )
    if not chip.compiler.bypass and _is_poorly_fed(chip, result):
        yield setting_edit(chip, "compiler.bypass", True)
    if forced := chip.compiler.op_tiles:
        values = {f"compiler.tile.{op}": None for op in forced}
        yield Edit("Let the compiler choose every op's tile", "compiler", None, values)


def _is_poorly_fed(chip: Chip, result: "Result") -> bool:
    """Whether the largest loss is in a core's own memory or copy engine, or there is room for one buffer."""
    from ...results.result import unbuffered_share  # numpy is loaded by now, but not when this module is

    blamed = max(result.losses, key=result.losses.__getitem__).partition(":")[2]
    own = [part.name for part in chip.core if part.is_memory or part.kind == "copy_engine"]
    return blamed in own or unbuffered_share(result) > 0.5


def _precision_edits(chip: Chip, work: Workload) -> Iterator[Edit]:
    """One edit for each narrower width, in a type that the matrix unit has if there is one."""
    unit = next(part for part in chip.core if isinstance(part, MatrixUnit))
    for parameter in work.parameters:
        old: Any = work.params[parameter.name]
        old = work.params.get("dtype") if old == "auto" else old
        if old not in FORMATS or not set(_NARROWER_TYPES) <= set(parameter.choices):
            continue
        old_bytes = ELEMENT_BYTES[FORMATS[old].dtype]
        narrower = [t for t in DTYPES if t in _NARROWER_TYPES and ELEMENT_BYTES[t] < old_bytes]
        for width in sorted({ELEMENT_BYTES[dtype] for dtype in narrower}, reverse=True):
            new = max((t for t in narrower if ELEMENT_BYTES[t] == width), key=unit.rate)
            label, params = f"{parameter.label}: {old} → {new}", {parameter.name: new}
            if parameter.name == "dtype" and not unit.rate(new):
                rate = max(unit.rate(t) * ELEMENT_BYTES[t] for t in DTYPES) / width
                values = {f"{unit.name}.rate_{new}": rate}
                yield Edit(f"{label}, added to {unit.name}", "precision", unit.name, values, params)
            else:
                yield Edit(label, "precision", None, {}, params)


def _sparsity_edits(work: Workload) -> Iterator[Edit]:
    if work.params.get("sparsity") == "none":
        yield Edit("Prune the weights to 2:4", "precision", params={"sparsity": "2:4"})
