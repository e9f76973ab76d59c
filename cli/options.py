"""The options that several commands share, and how they become chips and workloads."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from ..core.chip.chip import Chip
from ..core.errors import SandboxError
from ..core.formats.inputs import check_output
from ..core.formats.workloads.loading import load_workload, workload_presets
from ..core.studies.sweeps.file import check_not_older_sweep
from ..core.units import quote
from ..core.workload.workload import Workload


def repeated(flag: str, metavar: str, help: str, *short: str) -> Any:
    return typer.Option(flag, *short, metavar=metavar, help=f"{help} Can be repeated.", show_default=False)


def option(flag: str, metavar: str, help: str, *short: str) -> Any:
    return typer.Option(flag, *short, metavar=metavar, help=help)


def given(**values: object) -> dict[str, Any]:
    """Without the options that were left out, so that the defaults of what is called apply."""
    return {name: value for name, value in values.items() if value is not None}


ChipName = Annotated[str, typer.Argument(metavar="CHIP", help="A preset's name or a design file.")]
Params = Annotated[list[str] | None, repeated("--param", "NAME=VALUE", "Set a workload parameter.", "-p")]
Settings = Annotated[list[str] | None, repeated("--set", "PATH=VALUE", "Change a setting of the chip.", "-s")]
Without = Annotated[list[str] | None, repeated("--without", "PART", "Remove a part.")]
Added = Annotated[
    list[str] | None, repeated("--add", "KIND[,NAME=VALUE]", "Add a part, such as cache,capacity=64MiB.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Seeds lookups and request lengths.")]
Rotate = Annotated[
    int | None,
    typer.Option("--rotate", metavar="N", help="Start warm: one pass of a loop over N copies of the inputs."),
]
Exact = Annotated[bool, typer.Option("--exact", help="Turn sampling and extrapolation off.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Prompt = Annotated[str | None, option("--prompt", "TOKENS", "A prompt's mean length; by default 2048.")]
Output = Annotated[str | None, option("--output", "TOKENS", "An answer's mean length; by default 512.")]
Speed = Annotated[str | None, option("--speed", "N", "Tokens a second that each user must get.")]
MaxChips = Annotated[str | None, option("--max-chips", "N", "The largest deployment to try; by default 32.")]
MaxFirstToken = Annotated[
    str | None, option("--max-first-token", "TIME", "The longest mean wait for a first token.")
]


def pairs(flag: str, items: Iterable[str] | None, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        name, equals, value = (piece.strip() for piece in item.partition("="))
        if not (name and equals and value):
            raise SandboxError(f"{flag} {quote(item)} needs a name and a value, such as {example}")
        if found.setdefault(name, value) != value:
            raise SandboxError(f"{flag} gives {quote(name)} twice, with different values; keep one")
    return found


def split_spec(flag: str, spec: str, example: str) -> tuple[str, dict[str, str]]:
    """The name and the values in "name,key=value,key=value"."""
    name, *rest = [spec] if os.path.exists(spec) else re.split(r",(?=\s*\w+\s*=)", spec)
    return name, pairs(flag, rest, example)


def edited(
    chip: Chip, settings: Sequence[str] | None, without: Sequence[str] | None, added: Sequence[str] | None
) -> Chip:
    """Parts are removed, then added, and then the settings are changed."""
    chip = chip.without(*(without or ()))
    for spec in added or ():
        kind, values = split_spec("--add", spec, "cache,capacity=64MiB")
        if refused := values.keys() & {"kind", "position", "self"}:
            raise SandboxError(f"--add {kind}: {refused.pop()} is not a setting")
        chip = chip.with_part(kind, values.pop("name", None), values.pop("zone", None), None, **values)
    return chip.with_values(pairs("--set", settings, "vmem.capacity=32MiB"))


def open_workloads(
    specs: Sequence[tuple[str, dict[str, str]]], params: Sequence[str] | None, check: bool = True
) -> list[Workload]:
    """`params` go to each workload that has them, unless it was given its own value."""
    shared = pairs("--param", params, "batch=8")
    works = [load_workload(name) for name, _ in specs]
    unknown = {name: value for name, value in shared.items() if not any(name in w.params for w in works)}
    works = [
        work.with_params(**{name: shared[name] for name in shared if name in work.params} | unknown | own)
        for work, (_, own) in zip(works, specs, strict=True)
    ]
    for work in works if check else ():
        work.graph()  # refuses parameters that do not fit together
    return works


def check_outputs(paths: Iterable[str] | None) -> None:
    """Call once the inputs are open, to refuse before the work rather than after it."""
    for path in paths or ():
        check_output(path)
        check_not_older_sweep(path)


def workload_spec(spec: str) -> tuple[str, dict[str, str]]:
    return split_spec("The workload", spec, "llama3-8b,phase=decode")


def stored_workload(chip: Chip) -> Workload:
    """The workload saved in a design, unless opening it would read a file that the user did not name."""
    stored = chip.workload
    if stored is None:
        raise SandboxError("name a workload after the chip, such as gemm; `chipsandbox list` shows them all")
    preset = workload_presets().get(stored.name)
    if preset is None or any(stored.parameters.get(p.name) for p in preset.parameters if p.kind == "path"):
        raise SandboxError(
            f"{chip.name} was last used with {quote(stored.name)}, which reads other files; "
            "name the workload after the chip to run it"
        )
    return preset.with_params(**stored.parameters)
