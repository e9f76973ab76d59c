"""PNG and SVG pictures of plots and of the chip."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPicture, QRegion
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QGraphicsItem,
    QLabel,
    QScrollBar,
    QStyleOptionViewItem,
    QWidget,
)

from ...plotting.table import Table
from ...widgets.host import Picture

PNG_SCALE = 2
_MARGIN_PX = 10


def picture_of(widgets: Sequence[QWidget], background: QColor) -> Picture:
    """Widgets as they lie on the screen, without their buttons and scroll bars."""
    corners = [widget.mapToGlobal(QPoint()) for widget in widgets]
    bounds = QRect()
    for widget, corner in zip(widgets, corners, strict=True):
        bounds |= QRect(corner, widget.size())
    bounds.adjust(-_MARGIN_PX, -_MARGIN_PX, _MARGIN_PX, _MARGIN_PX)

    def paint(painter: QPainter) -> None:
        for widget, corner in zip(widgets, corners, strict=True):
            _paint(painter, widget, corner - bounds.topLeft())

    return Picture(bounds.size(), background, paint)


def _paint(painter: QPainter, widget: QWidget, at: QPoint) -> None:
    if isinstance(widget, QAbstractButton | QScrollBar):
        return
    painter.save()
    painter.setClipRect(QRect(at, widget.size()), Qt.ClipOperation.IntersectClip)
    if isinstance(widget, pg.PlotWidget):  # through its scene, which keeps the drawing as vectors
        # Qt's SVG writer keeps the plot's clip for the time axis, unless that brings a clip of its own.
        widget.getAxis("bottom").setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsToShape)
        source = widget.mapToScene(widget.viewport().rect()).boundingRect()
        widget.scene().prepareForPaint()
        widget.scene().render(painter, QRectF(at, source.size()), source)
    elif isinstance(widget, QLabel):
        _paint_label(painter, widget, at)
    elif isinstance(widget, Table):
        _paint_table(painter, widget, at)
    else:
        # Recorded first: rendered straight into an SVG, a widget leaves its clip on what follows.
        recording = QPicture()
        with QPainter(recording) as recorder:
            widget.render(recorder, QPoint(), QRegion(), QWidget.RenderFlag(0))
        painter.drawPicture(at, recording)
        for child in widget.children():
            if isinstance(child, QWidget) and child.isVisibleTo(widget) and not child.isWindow():
                _paint(painter, child, at + child.pos())
    painter.restore()


def _paint_label(painter: QPainter, label: QLabel, at: QPoint) -> None:
    """Line by line, as Qt writes a wrapped paragraph into an SVG as one line."""
    metrics, lines = label.fontMetrics(), [""]
    for word in label.text().split():
        if label.wordWrap() and metrics.horizontalAdvance(lines[-1] + word) > label.width():
            lines.append("")
        lines[-1] += f"{word} "
    painter.setFont(label.font())
    painter.setPen(label.palette().color(label.foregroundRole()))
    top = at.y() + (label.height() - len(lines) * metrics.height()) // 2 + metrics.ascent()
    for number, line in enumerate(lines):
        painter.drawText(at.x(), top + number * metrics.height(), line)


def _paint_table(painter: QPainter, table: Table, at: QPoint) -> None:
    """The headings and the rows that are wholly in sight."""
    content, theme, option = table.content, table.session.theme, QStyleOptionViewItem()
    head_px, inset = table.horizontalHeader().height(), theme.px(6)
    for number, column in enumerate(content.columns):
        left, width = at.x() + table.columnViewportPosition(number), table.columnWidth(number)
        painter.setFont(theme.font(12))
        painter.setPen(theme.colour("muted"))
        painter.drawText(
            QRect(left + inset, at.y(), width - 2 * inset, head_px), column.alignment, column.title
        )
        for row in range(max(table.rowAt(0), 0), content.rowCount()):
            box = table.visualRect(content.index(row, number))
            if box.bottom() > table.viewport().height():
                break
            option.rect = box.translated(at + QPoint(0, head_px))
            table.itemDelegate().paint(painter, option, content.index(row, number))


def png_bytes(picture: Picture) -> bytes:
    image = QImage(picture.size * PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PNG_SCALE)
    _render(picture, image)
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def svg_bytes(picture: Picture, title: str) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # 1.1 has clipping
    generator.setOutputDevice(buffer)
    generator.setSize(picture.size)
    generator.setViewBox(QRect(QPoint(), picture.size))
    # At any other resolution, axes and text come out at the wrong scale.
    generator.setResolution(round(QApplication.primaryScreen().logicalDotsPerInchX()))
    generator.setTitle(title)
    _render(picture, generator)
    return bytes(buffer.data().data())


def _render(picture: Picture, device: QImage | QSvgGenerator) -> None:
    with QPainter(device) as painter:
        painter.fillRect(QRect(QPoint(), picture.size), picture.background)
        picture.paint(painter)
