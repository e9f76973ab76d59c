"""A chip: one kind of core, repeated, and the parts that the cores share."""

from collections.abc import Mapping
from typing import Annotated, Any

from ..errors import SandboxError
from ..limits import MAX_CORES, MAX_DIES, MAX_PARTS
from ..units import Rate, quote
from .options import Calibration, Compiler, LastWorkload
from .ownership import Ownership
from .parts import Part, Site, Zone, make_part, part_class
from .pricing import Pricing
from .settings import Described, FrozenMap, Setting, changed, parse_at, parse_text, setting_of, suggest
from .technology import Cooling, process_at

ZONES: tuple[Zone, ...] = ("core", "shared")
# The settings that belong to no part, each an attribute of the chip and a table of its file.
GROUPS: dict[str, type[Described]] = {
    "compiler": Compiler,
    "calibration": Calibration,
    "pricing": Pricing,
    "ownership": Ownership,
}
_OP_TILE = "tile."


class Chip(Described):
    """A design. It is immutable: each method returns a changed copy.

    A path is `setting`, `part.setting`, or a group's, such as `compiler.tile`. Edits check each field;
    whether the parts make a working chip is checked when it is simulated.
    """

    name: Annotated[str, Setting("Name", "text", "What the design is called.")] = "Untitled"
    cores: Annotated[
        int,
        Setting("Cores", "count", "Copies of the core. Shared parts do not scale.", (1, MAX_CORES), (1, 256)),
    ] = 1
    dies: Annotated[
        int,
        Setting(
            "Dies", "count", "Dies that the chip is spread over. Crossing them costs time and energy.",
            (1, MAX_DIES), (1, 8),
        ),
    ] = 1  # fmt: skip
    die_to_die: Annotated[
        Rate | None,
        Setting(
            "Die to die", "rate",
            "Each way, between one die and its neighbours. Auto is 1.3 times its share of main memory's.",
            (1e6, 1e17), (1e11, 2e13), auto=True, advanced=True,
        ),
    ] = None  # fmt: skip
    clock: Annotated[
        float,
        Setting(
            "Clock",
            "frequency",
            "A faster clock needs a higher voltage and deeper pipelines.",
            (1e6, 2e10),
            (2e8, 3e9),
        ),
    ] = 1e9
    process: Annotated[
        float, Setting("Process", "process", "The node, which scales area and energy.", (1, 90), (2, 28))
    ] = 7.0
    power_limit: Annotated[
        float | None,
        Setting(
            "Power limit", "power", "Board power above which the chip lowers its clock.",
            (1e-3, 1e6), (2, 2500), auto=True, auto_word="none",
        ),
    ] = None  # fmt: skip
    cooling: Annotated[
        Cooling | None,
        Setting(
            "Cooling", "choice", "Liquid removes more heat and costs more. Auto is air where that is enough.",
            choices=("air", "liquid"), spellings={"water": "liquid"}, auto=True, advanced=True,
        ),
    ] = None  # fmt: skip
    idle_power: Annotated[
        float | None,
        Setting(
            "Idle power", "power", "Board power with clocks up and no work. Auto follows area and memory.",
            (0, 1e6), (0.1, 400), auto=True, advanced=True, assumed=True,
        ),
    ] = None  # fmt: skip
    core: tuple[Part, ...] = ()
    shared: tuple[Part, ...] = ()
    compiler: Compiler = Compiler()
    calibration: Calibration = Calibration()
    pricing: Pricing = Pricing()
    ownership: Ownership = Ownership()
    sources: FrozenMap[str] = FrozenMap()  # path to where its figure comes from; an edit drops the entry
    workload: LastWorkload | None = None
    _text: str = ""  # of the file that it came from, so that saving can keep the comments

    def part(self, name: str) -> Part:
        """The part with this name."""
        parts = self.core + self.shared
        for part in parts:
            if part.name == name:
                return part
        hint = suggest(name, [part.name for part in parts])
        raise SandboxError(f"{self.name} has no part named {quote(name)}; {hint}")

    def value(self, path: str) -> Any:
        """The setting at `path`, in bytes, hertz, watts or seconds; None if it is automatic."""
        owner, key = _split(path)
        if owner == "compiler" and key.startswith(_OP_TILE):
            return self.compiler.op_tiles.get(key.removeprefix(_OP_TILE))
        setting_at(self, path)
        return getattr(_owner(self, owner), key)

    def with_values(self, values: Mapping[str, object]) -> "Chip":
        """Changes the settings at these paths. Values may carry units, and "auto" unpins."""
        if not isinstance(values, Mapping):
            raise SandboxError('give the changes as a dictionary, such as {"cores": 4}')
        by_owner: dict[str, dict[str, object]] = {}
        for path, value in values.items():
            owner, key = _split(path)
            by_owner.setdefault(owner, {})[key] = value
        update: dict[str, object] = {}
        parts: dict[str, Part] = {}
        sources = self.sources.copy()
        for owner, settings in by_owner.items():
            old = _owner(self, owner)
            new, was = _edited(old, owner, settings), vars(old)
            differing = {
                key: now for key, now in vars(new).items() if now is not was[key] and now != was[key]
            }
            for key in differing:
                sources.pop(f"{owner}.{key}" if owner else key, None)
            if isinstance(new, Part):
                parts[owner] = new
            else:
                update |= {owner: new} if owner else differing
        if parts:
            for zone in ZONES:
                update[zone] = tuple([parts.get(part.name, part) for part in getattr(self, zone)])
        return self.model_copy(update | {"sources": FrozenMap(sources)})

    def without(self, *names: str) -> "Chip":
        """Removes the parts with these names."""
        gone = {self.part(name).name for name in names}
        update: dict[str, object] = {
            zone: tuple(part for part in getattr(self, zone) if part.name not in gone) for zone in ZONES
        }
        prefixes = tuple(f"{name}." for name in gone)
        kept = {path: text for path, text in self.sources.copy().items() if not path.startswith(prefixes)}
        return self.model_copy(update=update | {"sources": FrozenMap(kept)})

    def with_part(
        self,
        kind: str,
        name: str | None = None,
        zone: str | None = None,
        position: int | None = None,
        **settings: object,
    ) -> "Chip":
        """Adds a part to the "core" or "shared" zone: at `position`, or else where its kind belongs.

        Settings that are not given suit the zone and the rest of the chip.
        """
        model = part_class(kind)
        place = parse_zone(model.zones[0] if zone is None else zone)
        site, taken = site_of(self), {part.name for part in self.core + self.shared}
        if name is None:
            name = next(name for name in model.names(site, place) if name not in taken)
        part = make_part(model.kind, name, model.suited(site, place, settings) | settings)
        check_names((*self.core, *self.shared, part))
        return inserted(self, part, place, position)


def site_of(chip: Chip, clock_hz: float | None = None) -> Site:
    clock_hz, node = clock_hz or chip.clock, process_at(chip.process)
    names = {part.name for part in chip.shared}
    feed = max([part.feed_bytes_per_clock for part in chip.core] or [0.0])
    return Site(chip.cores, chip.dies, clock_hz, node.usual_hz, node, chip.core, chip.shared, names, feed)


def parse_zone(zone: object) -> Zone:
    for known in ZONES:
        if zone == known:
            return known
    raise SandboxError(f'{quote(zone)} is not a zone; use "core" or "shared"')


def check_names(parts: tuple[Part, ...]) -> None:
    if len(parts) > MAX_PARTS:
        raise SandboxError(f"a chip can have at most {MAX_PARTS} parts")
    seen = set()
    for part in parts:
        if part.name in seen:
            raise SandboxError(f"two parts are named {part.name!r}; give each its own name", part.name)
        seen.add(part.name)


def inserted(chip: Chip, part: Part, zone: Zone, position: int | None) -> Chip:
    parts = list(getattr(chip, zone))
    if position is None:
        position = part.position(getattr(chip, zone), zone)
    elif not isinstance(position, int) or not 0 <= position <= len(parts):
        raise SandboxError(f"position {quote(position)} is out of range; use 0 to {len(parts)}")
    parts.insert(position, part)
    return chip.model_copy(update={zone: tuple(parts)})


def setting_at(chip: Chip, path: str) -> Setting:
    """The description of the setting at `path`."""
    owner, key = _split(path)
    group = _owner(chip, owner)
    if owner == "compiler" and key.startswith(_OP_TILE):
        key = "tile"
    elif key == "capacity" and getattr(group, "kind", "") == "tensor_memory":
        return setting_of(part_class("register_file"), key)
    try:
        return setting_of(type(group), key)
    except SandboxError as error:
        raise _located(error, owner) from None


def _split(path: object) -> tuple[str, str]:
    if not isinstance(path, str):
        raise SandboxError(f'{quote(path)} is not a path; write it like "vmem.capacity"')
    owner, dot, key = path.strip().partition(".")
    return (owner, key) if dot else ("", owner)


def _owner(chip: Chip, owner: str) -> Described:
    if not owner:
        return chip
    return getattr(chip, owner) if owner in GROUPS else chip.part(owner)


def _located(error: SandboxError, owner: str) -> SandboxError:
    if not owner:
        return SandboxError(str(error))
    return SandboxError(f"{owner}.{error}", None if owner in GROUPS else owner)


def _edited(group: Described, owner: str, settings: dict[str, object]) -> Described:
    try:
        if isinstance(group, Compiler):
            tiles = group.op_tiles.copy()
            for key in [key for key in settings if key.startswith(_OP_TILE)]:
                op = parse_text(key.removeprefix(_OP_TILE))
                tiles[op] = parse_at(setting_of(Compiler, "tile"), settings.pop(key), key)
            forced = FrozenMap({op: tile for op, tile in tiles.items() if tile})
            group = group.model_copy(update={"op_tiles": forced})
        return changed(group, settings)
    except SandboxError as error:
        raise _located(error, owner) from None
