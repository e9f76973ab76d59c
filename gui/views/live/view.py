"""The three plots, their shared zoom and the playhead."""

from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QGridLayout, QToolTip

from ....core import units
from ....core.results.result import Floats
from ...plotting.legend import Entry, Legend
from ...state.session import Session
from ...theme import STALE_OPACITY, blend
from ...widgets.basics import tip
from ...widgets.view import View
from ...widgets.wording import part_title
from .plot import Curve, TimePlot
from .series import (
    POWER,
    QUANTITIES,
    TRAFFIC,
    UTILIZATION,
    Quantity,
    Ticks,
    compared_part,
    linear_ticks,
    log_ticks,
    plotted,
)
from .track import Span, Track
from .transport import Transport

_MOST_STEPS = 120  # in a curve; a segment too narrow to see is averaged with its neighbour
_MOST_WIDENING = 1.25
_BASELINE = ".baseline"  # its curve's key, which no part can have as a name
_GESTURES = "Scroll to zoom, click an op to select it, and double-click to see all."


class LiveView(View):
    title = "Live"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.zoom = (0.0, 1.0)  # as shares of the stretch, so that it survives an edit
        self.track: Track | None = None
        self._span: Span = "layer"
        self._baseline_track: Track | None = None
        self._hidden: set[tuple[str, str]] = set()
        self._logarithmic = False
        self.controls = self.transport = Transport()
        self.transport.span.chosen.connect(self._choose_span)
        self.transport.moved.connect(self._show_playhead)
        self.plots = {quantity: TimePlot() for quantity in QUANTITIES}
        self.legends = {quantity: Legend() for quantity in QUANTITIES}
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 2, 4, 0)
        grid.setHorizontalSpacing(16)
        grid.setVerticalSpacing(0)
        for index, quantity in enumerate(QUANTITIES):
            plot, legend = self.plots[quantity], self.legends[quantity]
            grid.addWidget(legend, 0, index, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(plot, 1, index)
            grid.setColumnStretch(index, 1)
            legend.setToolTip(
                tip(
                    quantity.help,
                    "Click a name to hide its curve. Select a part to see the baseline's like it.",
                )
            )
            legend.clicked.connect(partial(self._toggle_curve, quantity))
            plot.zoomed.connect(self.zoom_at)
            plot.panned.connect(self._pan)
            plot.reset.connect(self.show_all)
            plot.scrubbed.connect(self.transport.seek)
            plot.clicked.connect(self._pick)
            plot.tip_asked.connect(partial(self._show_values, quantity))
        self.follow(session.part_selected, session.op_selected)
        # The playhead animates the canvas even while another view is in front.
        session.result_changed.connect(self._keep_playhead)

    def retheme(self) -> None:
        self.transport.retheme(self.session.theme)
        for quantity, plot in self.plots.items():
            plot.retheme(self.session.theme, quantity.widest_tick)

    def refresh(self) -> None:
        self._lay_tracks()
        if self.track is None:
            for quantity, plot in self.plots.items():
                self.legends[quantity].set(self.session.theme, quantity.title, "", [])
                plot.name_ops([], "")
                plot.draw(0, 1, [(0, ""), (0.5, ""), (1, "")])
            self._show_playhead()
            return
        start_s, end_s = self._time_at(0), self._time_at(1)
        edges = self.track.edges(start_s, end_s, _MOST_STEPS)
        other = self._baseline_track
        baseline_edges = None if other is None else other.edges(start_s, end_s, _MOST_STEPS)
        labels = self.track.labels(start_s, end_s, 80)
        for quantity, plot in self.plots.items():
            plot.pans = self.zoom != (0.0, 1.0)
            plot.name_ops(labels, self.session.selected_op or "")
            self._draw(quantity, self.track, edges, baseline_edges)
        self.transport.span.show_value(self.track.span)
        self._show_playhead()

    def zoom_at(self, share: float, factor: float) -> None:
        low, high = self.zoom
        share = min(max(share, 0.0), 1.0)
        width = min(max((high - low) * factor, 1e-6), 1.0)
        self._set_zoom(low + share * (high - low - width), width)

    def show_all(self) -> None:
        self._set_zoom(0.0, 1.0)

    def _pan(self, share: float) -> None:
        low, high = self.zoom
        self._set_zoom(low + share * (high - low), high - low)

    def _set_zoom(self, low: float, width: float) -> None:
        low = min(max(low, 0.0), 1.0 - width)
        self.zoom = (low, low + width)
        self.invalidate()

    def _choose_span(self, span: str) -> None:
        self._span, self.track, self._baseline_track = cast(Span, span), None, None
        self.show_all()

    def _toggle_curve(self, quantity: Quantity, part: str) -> None:
        self._hidden ^= {(quantity.title, part)}
        self.invalidate()

    def _lay_tracks(self) -> None:
        result, baseline = self.session.result, self.session.baseline_result
        if result is None:
            self.track = self._baseline_track = None
            return
        if self.track is None or self.track.result is not result:
            self.track = Track(result, self._span)
        self._baseline_track = None if baseline is None else Track(baseline, self.track.span)

    def _time_at(self, share: float) -> float:
        """A slower baseline widens the axis only a little, and then runs off its end."""
        length_s = self.track.length_s if self.track else 1.0
        if self._baseline_track is not None:
            length_s = min(max(self._baseline_track.length_s, length_s), _MOST_WIDENING * length_s)
        return length_s * (self.zoom[0] + share * (self.zoom[1] - self.zoom[0]))

    def _names(self, quantity: Quantity, track: Track) -> list[str]:
        design = self.session.result_design
        return (
            [] if design is None else plotted(quantity, track.result, design.chip, self.session.selected_part)
        )

    def _means(self, quantity: Quantity, track: Track, edges: Floats) -> dict[str, Floats]:
        names = [name for name in self._names(quantity, track) if (quantity.title, name) not in self._hidden]
        curves = quantity.curves(track.timeline)
        return dict(zip(names, track.means([curves[name] for name in names], edges), strict=True))

    def _draw(self, quantity: Quantity, track: Track, edges: Floats, baseline_edges: Floats | None) -> None:
        session, plot, theme = self.session, self.plots[quantity], self.session.theme
        strength = STALE_OPACITY if session.stale else 0.85 if quantity is POWER else 1.0

        def curve(name: str, at: Floats, values: Floats, dashed: bool = False) -> Curve:
            colour = session.colour(name) if name else theme.colour("text")
            return Curve(at, values, blend(theme.colour("panel"), colour, strength), dashed)

        own = [curve(name, edges, values) for name, values in self._means(quantity, track, edges).items()]
        caption, values = self._baseline_curve(quantity, baseline_edges)
        pinned = [] if values is None or baseline_edges is None else [curve("", baseline_edges, values, True)]
        note, ticks = "", linear_ticks(1.0, quantity.show)
        if quantity is POWER:
            total = np.sum([layer.values for layer in own], axis=0) if own else np.zeros(len(edges) - 1)
            note = units.show_energy(float(total @ np.diff(edges)))
            peak = max(values.max(initial=0.0) for values in [total, *(line.values for line in pinned)])
            ticks = linear_ticks(peak, quantity.show)
        stack, lines = (own, pinned) if quantity is POWER else ([], own[::-1] + pinned)  # compute on top
        if quantity is TRAFFIC:
            lines, ticks = self._scale_traffic(lines)
            note = "log" if self._logarithmic else ""
        plot.draw(self._time_at(0), self._time_at(1), ticks, lines, stack)
        entries = [
            Entry(name, part_title(name), session.colour(name), (quantity.title, name) not in self._hidden)
            for name in self._names(quantity, track)
        ]
        if caption:
            shown = (quantity.title, _BASELINE) not in self._hidden
            entries.append(Entry(_BASELINE, caption, theme.colour("text"), shown, "dash"))
        self.legends[quantity].set(theme, quantity.title, note, entries)

    def _baseline_curve(self, quantity: Quantity, edges: Floats | None) -> tuple[str, Floats | None]:
        """One curve for each plot, with its name in the legend."""
        track, pinned, design = self._baseline_track, self.session.baseline_chip, self.session.result_design
        if track is None or edges is None or pinned is None or design is None:
            return "", None
        curves = quantity.curves(track.timeline)
        if quantity is POWER:
            caption, curve = "Baseline", np.sum(list(curves.values()), axis=0)
            if track.length_s > self._time_at(1) and self.zoom == (0.0, 1.0):
                caption += f", on to {units.show_time(track.length_s)}"
        elif name := compared_part(quantity, track.result, pinned, design.chip, self.session.selected_part):
            caption, curve = f"Baseline {part_title(name)}", curves[name]
        else:
            return "", None
        return caption, None if (quantity.title, _BASELINE) in self._hidden else track.means([curve], edges)[
            0
        ]

    def _scale_traffic(self, lines: list[Curve]) -> tuple[list[Curve], Ticks]:
        """Logarithmic when one level would flatten another, with some slack so that it does not flicker."""
        busy = [line for line in lines if line.values.any()]
        peak = max((float(line.values.max()) for line in busy), default=1e9)
        least = min((np.average(line.values, weights=np.diff(line.edges)) for line in busy), default=peak)
        self._logarithmic = bool(peak / least > (20 if self._logarithmic else 32))
        if not self._logarithmic:
            return lines, linear_ticks(peak, TRAFFIC.show)
        ticks = log_ticks(least, peak, TRAFFIC.show)
        floor = 10 ** ticks[0][0]
        return [
            Curve(c.edges, np.log10(np.maximum(c.values, floor)), c.colour, c.dashed) for c in lines
        ], ticks

    def _keep_playhead(self) -> None:
        if self.transport.position is not None:
            self._lay_tracks()
            self._show_playhead()

    def _show_playhead(self) -> None:
        position, time_s, moment, caption = self.transport.position, None, None, ""
        if position is not None and self.track is not None and self.track.result is self.session.result:
            time_s = min(self._time_at(position), self.track.length_s)
            moment = self.track.moment(time_s)
            op = self.track.result.ops[moment.op]
            lap = f"×{op.repeat}" if moment.lap is None else f"{moment.lap + 1} of {op.repeat}"
            caption = f"{op.block} {lap} · {op.name}" if op.repeat > 1 else op.name
        for plot in self.plots.values():
            plot.show_playhead(time_s)
        self.transport.caption.setText(caption)
        self.session.move_playhead(moment, self.transport.playing)

    def _pick(self, share: float) -> None:
        if self.track is not None and 0 <= share <= 1:
            name = self.track.result.ops[self.track.moment(self._time_at(share)).op].name
            again = name == self.session.selected_op
            self.session.select_op(None if again else name)
            self.transport.seek(None if again else share)

    def _show_values(self, quantity: Quantity, share: float, at: QPoint) -> None:
        if self.track is None or not 0 <= share <= 1 or self._time_at(share) > self.track.length_s:
            QToolTip.showText(at, tip(quantity.help))
            return
        moment, curves = self.track.moment(self._time_at(share)), quantity.curves(self.track.timeline)
        op = self.track.result.ops[moment.op]
        values = [
            f"{part_title(name)}: {quantity.show(float(curves[name][moment.segment]))}"
            for name in self._names(quantity, self.track)
        ]
        title = f"{op.name}, {units.show_time(op.time_s)}"
        QToolTip.showText(at, tip(*values, _GESTURES, title=title), self.plots[UTILIZATION])
