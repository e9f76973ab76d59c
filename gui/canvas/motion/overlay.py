"""Lays slow motion over the chip's picture."""

from dataclasses import replace

from PySide6.QtGui import QPainter

from ...state.session import Session
from ..painting import Picture
from .painting import MotionBrush, exhibits, remarks
from .scene import Scene, Script


class Overlay:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.script: Script | None = None
        self.scene: Scene | None = None

    def describe(self, picture: Picture) -> None:
        """Works out the scene, and has the blocks say what they are doing in it."""
        self.scene, picture.slow = None, False
        script, time_s = self._script(picture), self._session.slow_motion.time_s
        if script is None or time_s is None:
            return
        self.scene, picture.slow = script.scene(time_s), True
        said, drawn = remarks(script, self.scene), exhibits(script, self.scene)
        picture.faces = {
            name: replace(face, details=said.get(name, face.details[:1]), exhibit=name in drawn)
            for name, face in picture.faces.items()
        }

    def paint(self, painter: QPainter, picture: Picture) -> None:
        time_s = self._session.slow_motion.time_s
        if self.script and self.scene and time_s is not None and not picture.layout.places:
            MotionBrush(painter, self._session.theme, picture, self.script).paint(self.scene, time_s)

    def _script(self, picture: Picture) -> Script | None:
        """None unless the steps belong to a chip with the parts that are drawn."""
        session, motion = self._session, self._session.slow_motion
        if not motion.active or motion.steps is None or session.result_design is None or session.stale:
            self.script = None
        elif motion.steps.result is session.result and (
            not self.script or self.script.steps is not motion.steps
        ):
            self.script = Script(session.result_design.chip, motion.steps)
        if self.script is not None and self.script.parts != picture.faces.keys():
            return None
        return self.script
