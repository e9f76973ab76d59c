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
_IN_A_ROW, _WIRE_X = 3, 60


def block_diagram(chip: Chip, run: Run | None = None) -> str:
    """From the units down to main memory. With a run, each part says how busy it is."""
    units = [part for part in chip.core if part.kind in ("matrix_unit", "vector_unit")]
    diagram = _Diagram(chip, run)
    diagram.place(units, 2 * _INSET)
    diagram.place([part for part in chip.core if part not in units], 2 * _INSET)
    diagram.frame(1 + _HEADING, _INSET, f"Core ×{chip.cores}")
    diagram.place([part for part in chip.shared if not part.off_die], _INSET)
    dies = f"{chip.dies} dies" if chip.dies > 1 else "Die"
    clock = format_frequency(float(f"{chip.clock:.3g}"))
    diagram.frame(1, 1, f"{dies} · {chip.process:g} nm · {clock} · {show_area(resolve(chip).area_mm2)}")
    diagram.place([part for part in chip.shared if part.off_die], 1)
    return svg(f"Block diagram of {chip.name}", diagram.y - _GAP + 2, diagram.shapes, _WIDTH)


class _Diagram:
    """Rows of blocks, from the top. A wire joins the memories, which open their rows."""

    def __init__(self, chip: Chip, run: Run | None) -> None:
        self._figures, self._colours, self._run = resolve(chip).parts, part_colours(chip), run
        self._frames: list[str] = []
        self._blocks: list[str] = []
        self.y = self._wire_end = 1.0 + 2 * _HEADING

    @property
    def shapes(self) -> list[str]:
        wire = line(
            [(_WIRE_X, 2 * _HEADING + _ROW), (_WIRE_X, max(self._wire_end, 2 * _HEADING + _ROW))],
            'class="wire"',
        )
        return [*self._frames, wire, *self._blocks]

    def place(self, parts: Sequence[Part], inset: float) -> None:
        """Each level of the hierarchy gets a row, and the other parts stand beside them."""
        levels = [part for part in parts if part.is_memory and part.kind != "tensor_memory"]
        others = [part for part in parts if part not in levels]
        while levels or others:
            beside = _IN_A_ROW - bool(levels)
            left = (
                _WIRE_X + _GAP if not levels and self._wire_end > 1 + 2 * _HEADING else inset
            )  # clear of it
            own, self._wire_end = levels[:1] + others[:beside], self.y if levels else self._wire_end
            levels, others = levels[1:], others[beside:]
            width = (_WIDTH - left - inset + _GAP) / len(own) - _GAP
            for at, part in enumerate(own):
                self._block(part, left + at * (width + _GAP), width)
            self.y += _ROW + _GAP

    def frame(self, top: float, inset: float, title: str) -> None:
        height = self.y - top - _GAP + _INSET
        self._frames.insert(0, box(inset, top, _WIDTH - 2 * inset, height, 'class="frame" rx="8"'))
        self._blocks.append(label(inset + _INSET, top + 13, title, "muted"))
        self.y += _INSET

    def _block(self, part: Part, x: float, width: float) -> None:
        y, colour, count = self.y, self._colours[part.name], getattr(part, "count", 1)
        name = part_title(part.name) + f" ×{count}" * (count > 1)
        details = " · ".join(part_details(part, self._figures[part.name]))
        busy = show_share(self._run.result.parts[part.name].utilization) if self._run else ""
        self._blocks += [
            box(x, y, width, _ROW, 'rx="6" fill="#fff"'),
            box(x, y, width, _ROW, f'rx="6" fill="{colour}" fill-opacity="0.13" stroke="{colour}"', details),
            label(x + 8, y + 13, name, "bold", width - 44),
            label(x + width - 8, y + 13, busy, "end muted"),
            label(x + 8, y + 29, details, "small", width - 12),
        ]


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
