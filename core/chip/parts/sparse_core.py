from typing import Annotated, ClassVar

from ...units import Rate
from ..settings import Setting
from . import circuits, fields
from .fields import KiB, MiB
from .part import Area, Part, Scales, Site, Size, Stock

_TILE_MM2 = 0.1  # its sequencer and its fetch and flush units: TPU v4's SparseCores are 5% of its die
_MERGING_MM2 = 0.015
_ROW_BUFFER_BYTES = 512  # where a read in flight lands


class SparseCore(Part):
    """Small tiles that gather, pool and scatter embedding rows beside the matrix units."""

    kind = "sparse_core"
    label = "SparseCore"
    zones = ("shared",)
    stem = "sparsecore"
    stock = (Stock("Compute", "SparseCore"),)
    size_settings = ("tiles",)
    growable = ("count", "reads_in_flight", "lanes")
    alternatives: ClassVar = {"merge_duplicates": (True,)}

    count: Annotated[int, fields.count("Count", "SparseCores on the chip.", 256, (1, 8))] = 2
    tiles: Annotated[int, fields.count("Tiles", "In each SparseCore.", 1024, (1, 64))] = 16
    lanes: Annotated[
        int, fields.count("Lanes", "32-bit operations per clock in each tile.", 1024, (2, 64))
    ] = 8
    spmem: Annotated[int, fields.capacity("Memory of each SparseCore.", (256 * KiB, 32 * MiB), "spMEM")] = (
        4 * MiB
    )
    reads_in_flight: Annotated[
        int, fields.count("Reads in flight", "Rows that each tile can await at once.", 2**16, (1, 256))
    ] = 12
    merge_duplicates: Annotated[
        bool, Setting("Merge duplicates", "flag", "A row that is looked up again is read only once.")
    ] = True
    granule: Annotated[int, fields.block("Granule", "Reads are rounded up to this.", advanced=True)] = 32
    bandwidth: Annotated[Rate, fields.bandwidth("Of each tile's port.", (4e9, 5e11))] = Rate(
        32.0, per_clock=True
    )

    def size(self, site: Site) -> Size:
        bytes_per_s = self.tiles * self.bandwidth.at(site.clock_hz)
        return Size(self.spmem, bytes_per_s, bytes_per_s)

    def floor_area(self, site: Site, size: Size) -> Area:
        tile = _TILE_MM2 + self.lanes * circuits.LANE_MM2 + _MERGING_MM2 * self.merge_duplicates
        tile += self.reads_in_flight * circuits.QUEUE_ENTRY_MM2
        buffers_bytes = self.tiles * self.reads_in_flight * _ROW_BUFFER_BYTES
        port_mm2 = circuits.port_mm2(site, size.bytes_per_s) * (1 + 4 / self.granule)
        return site.logic_mm2(self.tiles * tile), site.sram_mm2(self.spmem + buffers_bytes) + port_mm2, 0.0

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        return circuits.array_pj_per_byte(self.spmem) * scales.sram

    def lane_pj(self, scales: Scales) -> float:
        return circuits.LANE_PJ * scales.logic
