"""Colours and text size, read from resources/themes."""

import functools
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from string import Template

from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPalette
from PySide6.QtWidgets import QApplication

from .. import resources

RESOURCES = Path(resources.__file__).parent
SCALES = (0.85, 1.0, 1.15, 1.3, 1.5, 1.75, 2.0)
STALE_OPACITY = 0.3  # of figures that are not the present design's
SIDE_PANEL_WIDTH = 284
# What the panels need at the normal text size, with the palette folded away.
_LEAST_SIZE, _LEAST_SIZE_WITH_PANEL = (900, 460), (1040, 560)


@dataclass(frozen=True)
class Theme:
    name: str
    scale: float
    colours: dict[str, str]  # window, panel, raised, well, field, border, outline, text, muted, accent...
    parts: dict[str, list[str]]  # kind of part to the colours of its first, second... instance

    def colour(self, role: str, alpha: float = 1.0) -> QColor:
        colour = QColor(self.colours[role])
        return colour if alpha == 1 else faded(colour, alpha)

    def px(self, length: float) -> int:
        """A length that grows with the text."""
        return round(length * self.scale)

    def font(self, size_px: float = 13, bold: bool = False) -> QFont:
        """Shared: copy it before changing it."""
        return _font(self.px(size_px), bold)[0]

    def metrics(self, size_px: float = 13, bold: bool = False) -> QFontMetricsF:
        return _font(self.px(size_px), bold)[1]


@functools.cache
def _font(size_px: int, bold: bool) -> tuple[QFont, QFontMetricsF]:
    font = QFont()
    font.setPixelSize(size_px)
    font.setBold(bold)
    return font, QFontMetricsF(font)


def load_theme(name: str = "dark", scale: float = 1.0) -> Theme:
    table = tomllib.loads((RESOURCES / "themes" / f"{name}.toml").read_text(encoding="utf-8"))
    return Theme(name, scale, table["colours"], table["parts"])


def fitting_scale(wanted: float, width: int, height: int, side_panel: bool = False) -> float:
    """The text size nearest to `wanted` at which the panels still fit in a window of this size."""
    least_width, least_height = _LEAST_SIZE_WITH_PANEL if side_panel else _LEAST_SIZE
    room = max(min(width / least_width, height / least_height), 1.0)
    return wanted if wanted <= room else max(scale for scale in SCALES if scale <= room)


def colour_family(kind: str, shared: bool) -> str:
    """A part's key in `Theme.parts`."""
    return "shared_scratchpad" if kind == "scratchpad" and shared else kind


def faded(colour: QColor, alpha: float) -> QColor:
    copy = QColor(colour)
    copy.setAlphaF(alpha)
    return copy


def blend(back: QColor, front: QColor, share: float) -> QColor:
    """`front` laid thinly over `back`, as an opaque colour."""
    return QColor(_blended(back.rgb(), front.rgb(), share))


@functools.lru_cache(maxsize=1024)
def _blended(back: int, front: int, share: float) -> int:
    channels = ((back >> shift & 255, front >> shift & 255, shift) for shift in (0, 8, 16))
    return sum(round(low + (high - low) * share) << shift for low, high, shift in channels)


def style_sheet(theme: Theme) -> str:
    sheet = (RESOURCES / "themes" / "window.qss").read_text(encoding="utf-8")
    sheet = re.sub(r"(\d+)px", lambda match: f"{theme.px(int(match[1]))}px", sheet)
    return Template(sheet).substitute(theme.colours, icons=(RESOURCES / "icons").as_posix())


def apply_palette(theme: Theme) -> None:
    """Colours what the style sheet does not reach: placeholders, links and Qt's own dialogs."""
    role = QPalette.ColorRole
    palette = QPalette(theme.colour("raised"), theme.colour("window"))
    for name, targets in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "muted": (role.PlaceholderText,),
        "field": (role.Base,),
        "raised": (role.AlternateBase, role.ToolTipBase),
        "accent": (role.Highlight, role.Link, role.LinkVisited),
        "on_accent": (role.HighlightedText,),
    }.items():
        for target in targets:
            palette.setColor(target, theme.colour(name))
    QApplication.setPalette(palette)
