"""What the canvas says about a chip and its result: the blocks' faces and their tooltips."""

from ...core import units
from ...core.chip.parts import MatrixUnit, Part
from ...core.errors import SandboxError
from ..state.session import Session
from ..widgets.basics import tip
from ..widgets.wording import part_details, part_title, percent
from .layout import COMPUTE
from .painting import Face, Picture


def describe(session: Session, picture: Picture) -> None:
    """Fills in all of `picture` that does not depend on the mouse or on the widget's size."""
    chip, physical = session.chip, session.physical
    picture.faces = {part.name: _face(session, part) for part in chip.core + chip.shared}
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
    if session.result is None or session.stale:
        picture.caption = "simulating…" if session.error is None else ""
    elif session.playhead is None:
        picture.caption = "means over the run"
    else:
        picture.caption = f"during {session.result.ops[session.playhead.op].name}"


def part_tip(session: Session, name: str) -> str:
    part, result = session.chip.part(name), session.result
    figures = session.physical.parts.get(name) if session.physical else None
    lines = [f"{part.label}: {' · '.join(part_details(part, figures))}"]
    if isinstance(session.error, SandboxError) and session.error.part == name:
        lines.append(str(session.error))
    elif result is not None and name in result.parts:
        share = result.parts[name]
        meaning = "time that it is busy" if part.kind in COMPUTE else "its bandwidth or time that is used"
        lines.append(
            f"Utilization {percent(share.utilization)}: the share of {meaning}, a mean over its copies."
        )
        if share.read_bytes + share.write_bytes:
            read, written = units.show_bytes(share.read_bytes), units.show_bytes(share.write_bytes)
            lines.append(
                f"{read} read and {written} written, over all copies; its link shows their sum per second."
            )
        if share.hit_rate is not None:
            lines.append(f"{percent(share.hit_rate)} of the bytes read from it hit.")
        lines.append(
            f"{units.show_energy(share.energy_j)} and {units.show_area(share.area_mm2)}, over all copies."
        )
    return tip(*lines, title=part_title(name))


def _face(session: Session, part: Part) -> Face:
    name, result, moment = part.name, session.result, session.playhead
    count = getattr(part, "count", 1)
    details = part_details(part, session.physical.parts.get(name) if session.physical else None)
    utilization, traffic = None, 0.0
    if result is not None and name in result.parts:
        share = result.parts[name]
        utilization, hit_rate = share.utilization, share.hit_rate
        moved = share.read_bytes + share.write_bytes
        traffic = moved / result.time_s
        if moment is not None:
            busy, moving = (
                result.timeline.utilization.get(name),
                result.timeline.traffic_bytes_per_s.get(name),
            )
            utilization = 0.0 if busy is None else float(busy[moment.segment])
            traffic = 0.0 if moving is None else float(moving[moment.segment])
            hit_rate = result.ops[moment.op].hit_rate.get(name)
        if not share.utilization and not moved:
            details = (*details[:1], "idle here", *details[1:])
        elif hit_rate is not None:
            details = (*details[:1], f"{percent(hit_rate)} hits", *details[1:])
        elif part.kind in ("scratchpad", "tensor_memory", "register_file"):
            ops = result.ops if moment is None else (result.ops[moment.op],)
            used = max((op.tiling.footprint_bytes.get(name, 0) for op in ops if op.tiling), default=0)
            if used:
                details = (*details[:1], f"tiles take {'up to ' * (moment is None)}{units.show_size(used)}")
    return Face(
        title=part_title(name) + (f" ×{count}" if count > 1 else ""),
        details=details,
        colour=session.colour(name),
        utilization=utilization,
        traffic_bytes_per_s=traffic,
        traffic=units.show_rate(traffic) if traffic else "",
        arrays=count if isinstance(part, MatrixUnit) else 0,
    )
