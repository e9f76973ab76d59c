"""What the canvas says about a chip and its result: the blocks' faces and their tooltips."""

from ...core import units
from ...core.chip.chip import Chip
from ...core.chip.parts import Cache, MatrixUnit, Part, Scratchpad
from ...core.errors import SandboxError
from ..state.session import Session
from ..widgets.basics import tip
from ..widgets.wording import part_details, part_title, percent
from .layout import COMPUTE
from .painting import Face, Picture
from .traffic import Activity, activity_of, two_way


def describe(session: Session, picture: Picture) -> None:
    """Fills in all of `picture` that does not depend on the mouse or on the widget's size."""
    chip, physical = session.chip, session.physical
    activity = None if session.result is None else activity_of(chip, session.result, session.playhead)
    picture.faces = {part.name: _face(session, part, activity) for part in chip.core + chip.shared}
    picture.bytes_per_s = activity.bytes_per_s if activity else {}
    picture.cores = chip.cores
    picture.die_title = "Die" if chip.dies == 1 else f"{chip.dies} dies"
    details = [f"{chip.process:g} nm", f"{chip.clock / 1e9:.3g} GHz"]
    picture.die_too_big = physical is not None and not physical.fits_reticle
    if physical is not None:
        details.append(units.show_area(physical.area_mm2) + (", over the reticle" * picture.die_too_big))
    picture.die_details = " · ".join(details)
    picture.stale = session.stale
    picture.selected = session.selected_part
    picture.fault = session.error.part if isinstance(session.error, SandboxError) else None


def caption_of(session: Session) -> str:
    if session.result is None or session.stale:
        return "simulating…" if session.error is None else ""
    if (steps := session.slow_motion.steps) is not None and session.slow_motion.time_s is not None:
        when = f"{steps.op.name} at {units.show_time(session.slow_motion.time_s)}"
        return f"{when}, in the first core" if steps.lanes else f"{when}, at its mean rates"
    if session.playhead is None:
        return "means over the run"
    return f"during {session.result.ops[session.playhead.op].name}"


def part_tip(session: Session, name: str, *more: str) -> str:
    part, result = session.chip.part(name), session.result
    figures = session.physical.parts.get(name) if session.physical else None
    lines = [f"{part.label}: {' · '.join(part_details(part, figures))}"]
    pad, cache = _divided(session.chip)
    if pad is not None and cache is not None and part in (pad, cache):
        whole = units.show_size(cache.capacity)
        lines.append(f"{part_title(pad.name)} and {part_title(cache.name)} divide one SRAM of {whole}.")
    if isinstance(session.error, SandboxError) and session.error.part == name:
        lines.append(str(session.error))
    elif result is not None and name in result.parts:
        share = result.parts[name]
        meaning = "time that it is busy" if part.kind in COMPUTE else "its bandwidth or time that is used"
        lines.append(
            f"Utilization {percent(share.utilization)}: the share of {meaning}, a mean over its copies."
        )
        if isinstance(part, MatrixUnit):
            lines.append(
                "Busy time includes padding, loading weights and filling the array. "
                "The share of peak counts useful work only, and is the bright part of the bar."
            )
        if share.read_bytes + share.write_bytes:
            read, written = units.show_bytes(share.read_bytes), units.show_bytes(share.write_bytes)
            lines.append(
                f"{read} sent and {written} received; its wire shows the rate each way."
                if name in two_way(session.chip)
                else f"{read} read and {written} written, over all copies; its wires show their sum a second."
            )
        if share.hit_rate is not None:
            lines.append(f"{percent(share.hit_rate)} of the bytes read from it hit.")
        lines.append(
            f"{units.show_energy(share.energy_j)} and {units.show_area(share.area_mm2)}, over all copies."
        )
    return tip(*lines, *more, title=part_title(name))


def _face(session: Session, part: Part, activity: Activity | None) -> Face:
    name, count = part.name, getattr(part, "count", 1)
    size, *rest = _settings(session, part) or ("",)
    return Face(
        title=part_title(name) + (f" ×{count}" if count > 1 else ""),
        details=tuple(filter(None, (size, _use(session, part), *rest))),
        colour=session.colour(name),
        utilization=activity.busy.get(name) if activity else None,
        useful=activity.useful.get(name) if activity else None,
        arrays=count if isinstance(part, MatrixUnit) else 0,
    )


def _settings(session: Session, part: Part) -> tuple[str, ...]:
    figures = session.physical.parts.get(part.name) if session.physical else None
    details = part_details(part, figures)
    pad, cache = _divided(session.chip)
    if pad is not None and cache is not None and figures is not None:
        if part is pad:
            return (units.show_size(pad.capacity),)
        if part is cache:
            return f"{units.show_size(figures.capacity_bytes)} left", *details[1:]
    return details


def _divided(chip: Chip) -> tuple[Scratchpad | None, Cache | None]:
    """The core's scratchpad, and the cache that shares its SRAM."""
    pads = (part for part in chip.core if isinstance(part, Scratchpad))
    caches = (part for part in chip.core if isinstance(part, Cache) and part.split_with_scratchpad)
    return next(pads, None), next(caches, None)


def _use(session: Session, part: Part) -> str:
    """A few words on what the run makes of a part."""
    name, result, moment = part.name, session.result, session.playhead
    if result is None or name not in result.parts:
        return ""
    share = result.parts[name]
    if not share.utilization and not share.read_bytes + share.write_bytes:
        return "idle here"
    hit_rate = share.hit_rate if moment is None else result.ops[moment.op].hit_rate.get(name)
    if hit_rate is not None:
        return f"{percent(hit_rate)} hits"
    if part.kind in ("scratchpad", "tensor_memory", "register_file"):
        ops = result.ops if moment is None else (result.ops[moment.op],)
        if used := max((op.tiling.footprint_bytes.get(name, 0) for op in ops if op.tiling), default=0):
            return f"tiles take {'up to ' * (moment is None)}{units.show_size(used)}"
    return ""
