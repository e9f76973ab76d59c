"""Writes parts.md from the descriptions of the settings. Run it after changing one."""

from pathlib import Path

from chipsandbox.core import limits
from chipsandbox.core.chip.chip import GROUPS, Chip
from chipsandbox.core.chip.parts import KINDS, Part
from chipsandbox.core.chip.settings import Described, Setting, settings_of
from chipsandbox.core.units import show_size

PAGE = Path(__file__).with_name("parts.md")

INTRODUCTION = f"""\
<!-- Written by generate_parts.py from the descriptions in core/chip. Edit those, not this page. -->
# Parts and design files

A chip is one kind of core, repeated, and the parts that the cores share. Position decides the wiring:
memories are listed from the compute outward. [Energy and area](energy-area.md) says what each setting costs.

## A design file

```toml
format = 1
name = "Small"
cores = 2
clock = "1 GHz"
process = "7 nm"

[compiler]
buffers = 2

[[core]]
name = "mxu"
kind = "matrix_unit"
rows = 128
cols = 128

[[core]]
name = "vmem"
kind = "scratchpad"
capacity = "16 MiB"

[[shared]]
name = "hbm"
kind = "dram"
bandwidth = "800 GB/s"
```

| Table | Holds |
|---|---|
| top of the file | `format = 1` and the [chip's settings](#chip) |
| `[compiler]` | [Compiler settings](#compiler). `[compiler.op_tiles]` maps an op's name to its tile |
| `[[core]]`, `[[shared]]` | One part each: `name`, `kind` and its settings |
| `[calibration]` | [Factors on the model's rules](#calibration) |
| `[ownership]` | [What turns cost and power into dollars](#ownership) |
| `[sources]` | A setting's path, and where its figure comes from. Changing the figure removes the entry |
| `[workload]` | The `name` or path of the workload last used, and its `[workload.parameters]` |

A setting that is left out has the default listed below. A setting is per copy of the part; `count` is per
core in `[[core]]` and per chip in `[[shared]]`. A setting's path is `setting`, `part.setting`,
or a group's, such as `compiler.tile`:

```python
from chipsandbox.core import load_chip, save_chip

chip = load_chip("tpu-v4").with_values({{"vmem.capacity": "32 MiB", "cores": 4}}).without("cmem")
chip = chip.with_part("cache", name="l2", zone="shared", capacity="64 MiB")
assert chip.value("l2.capacity") == chip.part("l2").capacity == 64 * 2**20
save_chip(chip, "mine.toml")
```

A part added in the window or with `with_part` is sized to suit the chip, so it may differ from the defaults.

Saving replaces the file in one step, and keeps the comments and spellings of the file that the chip came
from. Files may be in UTF-8, UTF-16 or Windows-1252, and are saved as UTF-8. Your own presets are in the
`chips` folder of your user data folder (`~/.local/share/chipsandbox` on Linux), or of `CHIPSANDBOX_HOME`.

## Units

| Quantity | Examples | A bare number is | Notes |
|---|---|---|---|
| Size | `32 MiB`, `32MB`, `256 Mbit` | bytes | As on datasheets, 32 MB is 32 MiB. `Mb` is refused |
| Bandwidth | `900 GB/s`, `800 Gb/s`, `64 B/clk` | bytes a second | Decimal. `Gb/s` and `Gbps` are bits |
| Time | `400 ns`, `1.5 us`, `30 clk` | seconds | `clk` and `B/clk` follow the clock |
| Clock | `1.5 GHz`, `1830 MHz` | hertz | |
| Energy | `32 pJ/B`, `4 pJ/bit` | joules a byte | |
| Power, area, process | `350 W`, `12 mm2`, `7 nm` | watts, mm², nm | |

`"auto"` hands a setting back to the model. A comma before exactly three digits groups thousands; any other
is a decimal comma.

## What makes a working chip

Edits and saving check each field. Simulating checks these rules, and names the part that breaks one.

- A core needs a matrix unit, and a scratchpad, cache or register file to hold its operands.
- Either zone can have any number of caches, and the shared zone any number of scratchpads. A core can have
  four matrix units, and the chip two DRAMs. A zone has at most one of every other kind.
- The first DRAM holds the tensors, and the second what overflows. Without DRAM, the outermost
  scratchpad holds them. No SRAM lies beyond that main memory.
- A matrix unit with `operands = "registers"` needs a register file.
- A cache's line has from 1 to {limits.MAX_SECTORS} sectors, and each partition holds at least one set.

## Limits

| Of a design | At most |
|---|---|
| File size | {show_size(limits.MAX_DESIGN_BYTES)} |
| Levels of nesting | {limits.MAX_NESTING} |
| Parts | {limits.MAX_PARTS} |
| Characters in a part's name | {limits.MAX_NAME_LENGTH} |
| Characters in other text | {limits.MAX_NOTE_LENGTH} |

A part's name has no dots, and is not `compiler`, `calibration`, `pricing`, `ownership` or `other`.
"""


def _row(setting: Setting) -> str:
    allowed = ", ".join(setting.choices) or setting.format_range()
    if setting.power_of_two:
        allowed += ", a power of two"
    if setting.auto:
        allowed += f", or {setting.auto_word}"
    return f"| `{setting.name}` | {setting.format(setting.default)} | {allowed} | {setting.help} |"


def _section(title: str, summary: str, model: type[Described]) -> str:
    rows = "\n".join(map(_row, settings_of(model)))
    header = "| Setting | Default | Allowed | Meaning |\n|---|---|---|---|"
    return f"## {title}\n\n{summary}\n\n{header}\n{rows}\n"


def _part_section(model: type[Part]) -> str:
    zones = " or ".join(f"`[[{zone}]]`" for zone in sorted(model.zones))
    return _section(model.label, f'`kind = "{model.kind}"`, in {zones}. {model.__doc__}', model)


def page() -> str:
    sections = [
        _section("Chip", "These stand at the top of the file.", Chip),
        *map(_part_section, KINDS.values()),
        *(_section(model.__name__, str(model.__doc__), model) for model in GROUPS.values()),
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
