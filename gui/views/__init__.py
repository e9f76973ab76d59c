"""The views beyond Live, and what else plugs into the window.

`TABS` are shown after Live, in order. `PANELS` are cards under the inspector. Both hold subclasses of
`gui.view.View`. Each of `EXTENSIONS` is called once with the finished window, to add menus and buttons
through the hooks that `gui.window.Window` describes.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..view import View

if TYPE_CHECKING:
    from ..window import Window

TABS: list[type[View]] = []
PANELS: list[type[View]] = []
EXTENSIONS: list[Callable[["Window"], object]] = []
