"""A chip as a block diagram, and its package to scale."""

from collections.abc import Sequence

from ...chip.chip import Chip
from ...chip.costs import resolve
from ...chip.parts import Part
from ...studies.comparison.compare import Run
from ...units import format_frequency, show_area, show_share
from ..floorplan import OTHER, Patch, Rect, floorplan
from ..titles import part_details, part_title
from .svg import box, label, line, part_colours, svg

_WIDTH, _ROW, _GAP, _INSET, _HEADING = 480, 40, 12, 10, 24
_PACKAGE_WIDTH, _PACKAGE_HEIGHT = 400, 330
_IN_A_ROW = 3


def block_diagram(chip: Chip, run: Run | None = None) -> str:
    """From the units down to main memory. With a run, each part says how busy it is."""
    physical, colours = resolve(chip), part_colours(chip)
    frames: list[str] = []
    blocks: list[str] = []
    y = 1.0

    def place(parts: Sequence[Part], inset: float) -> None:
        nonlocal y
        for first in range(0, len(parts), _IN_A_ROW):
            own = parts[first : first + _IN_A_ROW]
            width = (_WIDTH - 2 * inset + _GAP) / len(own) - _GAP
            if blocks:
                frames.append(line([(60, y - _GAP - last_gap[0]), (60, y)], 'class="wire"'))
            for at, part in enumerate(own):
                x, colour = inset + at * (width + _GAP), colours[part.name]
                count = getattr(part, "count", 1)
                name = part_title(part.name) + f" ×{count}" * (count > 1)
                details = " · ".join(part_details(part, physical.parts[part.name]))
                busy = show_share(run.result.parts[part.name].utilization) if run else ""
                paint = f'rx="6" fill="{colour}" fill-opacity="0.13" stroke="{colour}"'
                blocks.append(box(x, y, width, _ROW, paint, f"{name}: {details}"))
                blocks.append(label(x + 8, y + 13, name, "bold", width - 44))
                blocks.append(label(x + width - 8, y + 13, busy, "end muted"))
                blocks.append(label(x + 8, y + 29, details, "small", width - 12))
            y, last_gap[0] = y + _ROW + _GAP, 0.0

    def close(top: float, inset: float, title: str) -> None:
        nonlocal y
        frames.insert(0, box(inset, top, _WIDTH - 2 * inset, y - top - _GAP + _INSET, 'class="frame" rx="8"'))
        blocks.append(label(inset + _INSET, top + 13, title, "muted"))
        y, last_gap[0] = y + _INSET, last_gap[0] + _INSET

    last_gap = [0.0]  # the frames' edges that the next wire crosses
    y += 2 * _HEADING
    units = [part for part in chip.core if part.kind in ("matrix_unit", "vector_unit")]
    place(units, 2 * _INSET)
    place([part for part in chip.core if part not in units], 2 * _INSET)
    close(1 + _HEADING, _INSET, f"Core ×{chip.cores}")
    on_die = [part for part in chip.shared if not part.off_die]
    place(sorted(on_die, key=lambda part: not part.is_memory), _INSET)
    dies = f"{chip.dies} dies" if chip.dies > 1 else "Die"
    clock = format_frequency(float(f"{chip.clock:.3g}"))
    close(1, 1, f"{dies} · {chip.process:g} nm · {clock} · {show_area(physical.area_mm2)}")
    place([part for part in chip.shared if part.off_die and part.is_memory], 1)
    y -= _GAP / 2
    wired = len(frames)
    place([part for part in chip.shared if part.off_die and not part.is_memory], 1)
    return svg(f"Block diagram of {chip.name}", y - _GAP + 2, frames[:wired] + blocks, _WIDTH)


def package(chip: Chip) -> str:
    plan, colours = floorplan(chip, resolve(chip)), part_colours(chip)
    bounds = plan.bounds.grown(0.5)
    px = min(_PACKAGE_WIDTH / bounds.width, _PACKAGE_HEIGHT / bounds.height)  # to a millimetre
    left, height = (_PACKAGE_WIDTH - bounds.width * px) / 2, bounds.height * px

    def on_page(rect: Rect) -> Rect:
        return Rect(
            left + (rect.x - bounds.x) * px, (rect.y - bounds.y) * px, rect.width * px, rect.height * px
        )

    def patch(one: Patch) -> str:
        rect, name = on_page(one.rect), one.cause if one.part == OTHER else part_title(one.part)
        paint = f'fill="{colours[one.part]}" stroke="#fff" stroke-width="0.6"'
        fits = rect.height >= 12 and rect.width >= 6 * len(name) + 2
        centre = rect.x + rect.width / 2, rect.y + rect.height / 2
        tip = f"{name}: {show_area(one.rect.area)}"
        return box(*rect, paint, tip) + label(*centre, name, "middle small inside") * fits

    shapes = [box(*on_page(plan.interposer), 'class="frame" rx="4"', "Interposer")] if plan.interposer else []
    shapes += [*map(patch, plan.layers), *(box(*on_page(die), 'class="peak"') for die in plan.dies)]
    shapes += map(patch, plan.patches + plan.devices)
    ruler_mm = 10 if bounds.width > 20 else 1
    shapes.append(line([(left, height + 12), (left + ruler_mm * px, height + 12)], 'class="wire"'))
    shapes.append(
        label(left + ruler_mm * px + 8, height + 12, f"{ruler_mm} mm; positions are a guess", "muted")
    )
    return svg(f"Package of {chip.name}", height + 24, shapes, _PACKAGE_WIDTH)
