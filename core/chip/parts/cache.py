import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal

from ...errors import SandboxError
from ...limits import MAX_PARTS, MAX_SECTORS
from ...units import Delay, Rate, format_size, show_size
from ..settings import Setting
from . import circuits, fields
from .fields import KiB, MiB
from .part import Area, Part, Scales, Site, Size, Stock, Zone, power_of_two
from .scratchpad import Scratchpad, core_scratchpad, usual_capacity

_LEAST_SPLIT_BYTES = 16 * KiB  # a cache keeps this much, however large the scratchpad that it splits with
_TAG_BITS = 40  # address and state, with the comparators' share
_ORDER_BITS = {"srrip": 3, "fifo": 1, "random": 0}  # for each line; LRU's follow the ways
_TAG_CLOCKS = 9  # A100's L1 against its SMEM


class Cache(Part):
    """Memory that the hardware manages: L1 in a core, L2 or L3 when shared. Caches are in series."""

    kind = "cache"
    label = "Cache"
    zones = ("shared", "core")
    stock = (Stock("Hardware-managed", "Cache level"),)
    most: ClassVar = {"core": MAX_PARTS, "shared": MAX_PARTS}
    is_memory = True
    in_series = True
    growable = ("capacity", "bandwidth", "misses_in_flight")
    alternatives: ClassVar = {"policy": ("lru", "srrip")}

    capacity: Annotated[int, fields.capacity("Of all its partitions together.", (32 * KiB, 512 * MiB))] = (
        32 * MiB
    )
    line: Annotated[int, fields.block("Line", "The bytes that share one tag.")] = 128
    sector: Annotated[
        int, fields.block("Sector", "The piece of a line that a miss fetches.", advanced=True)
    ] = 32
    ways: Annotated[int, fields.count("Ways", "Lines in a set.", 256, (1, 32))] = 16
    policy: Annotated[
        Literal["lru", "fifo", "random", "srrip"],
        Setting("Policy", "choice", "Which line a miss evicts.", choices=("lru", "fifo", "random", "srrip")),
    ] = "lru"
    write_back: Annotated[
        bool,
        Setting(
            "Write back", "flag", "Writes stay until evicted, instead of passing through.", advanced=True
        ),
    ] = True
    misses_in_flight: Annotated[
        int | None,
        fields.count(
            "Misses in flight",
            "Lines that can be awaited at once. Auto covers the next level's bandwidth times its latency.",
            2**24, (8, 32768), auto=True, advanced=True,
        ),
    ] = None  # fmt: skip
    bandwidth: Annotated[
        Rate | None,
        fields.bandwidth(
            "Of all its partitions. Auto feeds a core's units, or follows capacity if shared.", auto=True
        ),
    ] = None
    latency: Annotated[Delay | None, fields.LATENCY] = None
    partitions: Annotated[
        int,
        fields.count(
            "Partitions",
            "Shared caches only: each caches separately for its share of the cores.",
            256,
            (1, 16),
        ),
    ] = 1
    split_with_scratchpad: Annotated[
        bool,
        Setting(
            "Split with scratchpad", "flag",
            "In a core only: the capacity includes the scratchpad, as a GPU's L1 includes SMEM.",
            advanced=True,
        ),
    ] = False  # fmt: skip
    energy: Annotated[float | None, fields.ENERGY] = None

    @classmethod
    def names(cls, site: Site, zone: Zone) -> Iterator[str]:
        first = len(_caches(site, zone)) + (1 if zone == "core" else 2)
        return (f"l{level}" for level in itertools.count(first))

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        """A further level is larger than the one before it."""
        if before := _caches(site, zone):
            return {"capacity": power_of_two(2 * max(cache.capacity for cache in before), KiB, 512 * MiB)}
        return {"capacity": usual_capacity(site, zone, most_shared=32 * MiB)}

    @classmethod
    def position(cls, neighbours: tuple[Part, ...], zone: Zone) -> int:
        """Without DRAM, the last shared scratchpad is main memory."""
        pads = [index for index, part in enumerate(neighbours) if type(part) is Scratchpad]
        usual = super().position(neighbours, zone)
        return pads[-1] if pads and zone == "shared" and usual == len(neighbours) else usual

    def check(self, site: Site) -> None:
        least = self.line * self.ways * self.partitions
        if self.sector > self.line:
            fault = f"sector is larger than its line; use at most {format_size(self.line)}"
        elif self.sector * MAX_SECTORS < self.line:
            fault = f"sector is too small for its line; use at least {format_size(self.line // MAX_SECTORS)}"
        elif self.capacity < least:
            fault = (
                f"capacity is less than one set of lines in each partition; use at least {format_size(least)}"
            )
        else:
            return
        raise SandboxError(f"{self.name}.{fault}", self.name)

    def warning(self, site: Site) -> str | None:
        pad = self._split_with(site)
        if pad is None or pad.capacity < self.capacity:
            return None
        return (
            f"{pad.name} takes all the {show_size(self.capacity)} that it splits with {self.name}, "
            "so the chip is given more SRAM to keep a small cache."
        )

    def _split_with(self, site: Site) -> Scratchpad | None:
        return (
            core_scratchpad(site)
            if self.split_with_scratchpad and self.name not in site.shared_names
            else None
        )

    @property
    def places(self) -> int:
        return self.partitions

    @property
    def tag_overhead(self) -> float:
        """Tag, sector and replacement bits for each bit of data."""
        order_bits = 1 + math.log2(self.ways) if self.policy == "lru" else _ORDER_BITS[self.policy]
        sector_bits = self.line / self.sector * (1 + self.write_back)
        return (_TAG_BITS + order_bits + sector_bits + self.ways / 8) / (8 * self.line)

    @property
    def tag_energy(self) -> float:
        """What looking up the tags adds to a read of the array, as a share of it."""
        return self.tag_overhead + 0.002 * self.ways

    def size(self, site: Site) -> Size:
        size = super().size(site)
        if pad := self._split_with(site):
            least = min(self.capacity, max(_LEAST_SPLIT_BYTES, self.line * self.ways))
            size.capacity_bytes = max(self.capacity - pad.capacity, least)
        return size

    def automatic_bytes_per_s(self, site: Site) -> tuple[float, float]:
        if pad := self._split_with(site):
            return 0.0, pad.size(site).bytes_per_s
        return circuits.sram_bytes_per_s(site, self.capacity, self.name in site.shared_names)

    def access_s(self, size: Size, clock_hz: float) -> float:
        return (circuits.array_clocks(size.capacity_bytes) + _TAG_CLOCKS) / clock_hz

    def floor_area(self, site: Site, size: Size) -> Area:
        """An automatic queue of misses is in the price of the next level's bandwidth, which it follows."""
        shared = self.name in site.shared_names
        port_mm2 = circuits.port_mm2(site, size.bytes_per_s, shared)
        port_mm2 *= 1 + 0.1 * math.log2(self.partitions) * shared
        if self.bandwidth is None and self._split_with(site):
            port_mm2 /= 4  # the scratchpad's banks and port serve both
        queue_mm2 = (self.misses_in_flight or 0) * circuits.QUEUE_ENTRY_MM2 * site.process.logic_area
        return 0.0, site.sram_mm2(size.capacity_bytes) * (1 + self.tag_overhead) + port_mm2 + queue_mm2, 0.0

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        return circuits.array_pj_per_byte(size.capacity_bytes) * (1 + self.tag_energy) * scales.sram


def _caches(site: Site, zone: Zone) -> list[Cache]:
    return [part for part in (site.core if zone == "core" else site.shared) if type(part) is Cache]
