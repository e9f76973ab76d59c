"""The views beyond Live, and what else plugs into the window.

`TABS` are shown after Live, in order. `PANELS` are cards under the inspector. Both hold subclasses of
`View`. Each of `EXTENSIONS` is called once with the window, to add menus, buttons and bars.
"""

from collections.abc import Callable

from ..widgets.host import Host
from ..widgets.view import View
from .comparing.view import CompareView
from .costs import CostsView
from .diagnosis.why import WhyPanel
from .export.menu import Exporter
from .memory import MemoryView
from .menus import connect_views
from .ops.view import OperationsView
from .pipeline import PipelineView
from .roofline import RooflineView
from .serving.view import ServingView
from .spread import SpreadView
from .sweep.view import SweepView

TABS: list[type[View]] = [
    PipelineView,
    RooflineView,
    OperationsView,
    MemoryView,
    CostsView,
    SpreadView,
    ServingView,
    CompareView,
    SweepView,
]
PANELS: list[type[View]] = [WhyPanel]
EXTENSIONS: list[Callable[[Host], object]] = [connect_views, Exporter]
