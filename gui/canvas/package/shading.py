"""The colour and the figure that each part gets on the package."""

from typing import NamedTuple

from PySide6.QtGui import QColor

from ....core import units
from ....core.chip.physical import Physical
from ....core.reports.floorplan import OTHER
from ...state.session import Session
from ...theme import Theme, blend
from ..painting import Picture

COLOURINGS = {"part": "By part", "utilization": "By utilization", "heat": "By heat"}


class Shade(NamedTuple):
    colour: QColor
    figure: str  # empty for a block to show its own area


class Shading(NamedTuple):
    on_die: dict[str, Shade]
    devices: dict[str, Shade]
    top: str = ""  # what the hot end of the ramp stands for; empty if colours name parts


def shading(session: Session, physical: Physical, picture: Picture, colouring: str) -> Shading:
    theme, faces, memories = session.theme, picture.faces, physical.package.assembly.memories
    plain = Shade(blend(theme.colour("panel"), theme.colour("idle"), 0.25), "")
    if colouring == "part" or session.result is None or session.stale:
        tints = {name: blend(theme.colour("panel"), face.colour, 0.55) for name, face in faces.items()}
        on_die = {name: Shade(tints[name], "") for name in faces}
        devices = {
            each.part: Shade(
                blend(theme.colour("well"), faces[each.part].colour, 0.2),
                units.show_size(each.capacity_bytes),
            )
            for each in memories
        }
        return Shading(on_die | {OTHER: plain}, devices)
    if colouring == "utilization":
        busy = {name: face.utilization or 0.0 for name, face in faces.items()}
        shades = {name: Shade(ramp(theme, share), f"{share:.0%}") for name, share in busy.items()}
        return Shading(shades | {OTHER: plain}, shades, "100% busy")
    on_die_w, devices_w = heat_w_per_mm2(session, physical)
    hottest = max(*on_die_w.values(), 1e-9)

    def shaded(heat: dict[str, float]) -> dict[str, Shade]:
        return {
            name: Shade(ramp(theme, value / hottest), f"{value:.2f} W/mm²") for name, value in heat.items()
        }

    return Shading(shaded(on_die_w), shaded(devices_w), f"{hottest:.2f} W/mm²")


def heat_w_per_mm2(session: Session, physical: Physical) -> tuple[dict[str, float], dict[str, float]]:
    """On the dies, and in the memory devices. Idle power is spread evenly, and DRAM's heats its devices."""
    result, moment = session.result, session.playhead
    assert result is not None
    watts = {name: part.energy_j / result.time_s for name, part in result.parts.items()}
    if moment is not None:
        watts = {name: float(curve[moment.segment]) for name, curve in result.timeline.power_w.items()}
    devices = {
        each.part: watts.pop(each.part, 0.0) / (each.number * each.along_mm * each.across_mm)
        for each in physical.package.assembly.memories
    }
    idle = result.idle_power_w / physical.area_mm2
    on_die = {
        name: idle + (watts.get(name, 0.0) / figures.area_mm2 if figures.area_mm2 else 0.0)
        for name, figures in physical.parts.items()
    }
    return on_die | {OTHER: idle}, devices


def ramp(theme: Theme, share: float) -> QColor:
    """From the background through amber to red."""
    cold, warm, hot = theme.colour("raised"), theme.colour("warning"), theme.colour("bad")
    share = min(max(share, 0.0), 1.0)
    return (
        blend(cold, warm, 1.2 * share) if share < 0.5 else blend(blend(cold, warm, 0.6), hot, 2 * share - 1)
    )
