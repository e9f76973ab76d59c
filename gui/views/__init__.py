"""The views beyond Live, and what else plugs into the window.

`TABS` are shown after Live, in order. `PANELS` are cards under the inspector. Both hold subclasses of
`gui.view.View`. Each of `EXTENSIONS` is called once with the finished window, to add menus and buttons
through the hooks that `gui.window.Window` describes.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..lessons.classroom import Classroom
from ..widgets.view import View
from .compare import CompareView
from .costs import CostsView
from .exporting import Exporter
from .memory import MemoryView
from .operations import OperationsView
from .pipeline import PipelineView
from .roofline import RooflineView
from .spread import SpreadView
from .sweep.view import SweepView, add_sweep_button
from .why import WhyPanel

if TYPE_CHECKING:
    from ..shell.window import Window

TABS: list[type[View]] = [
    PipelineView,
    RooflineView,
    OperationsView,
    MemoryView,
    CostsView,
    SpreadView,
    CompareView,
    SweepView,
]
PANELS: list[type[View]] = [WhyPanel]
EXTENSIONS: list[Callable[["Window"], object]] = [add_sweep_button, Exporter, Classroom]
