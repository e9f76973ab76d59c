"""The assumptions behind a chip's build cost."""

from typing import Annotated

from .settings import Described, Setting


def _dollars(label: str, help: str, slider: tuple[float, float], auto: bool = False) -> Setting:
    return Setting(label, "dollars", help, (0, 1e7), slider, auto=auto)


class Pricing(Described):
    """Assumptions behind the build cost, which is an estimate: no maker publishes its own."""

    wafer: Annotated[
        float | None, _dollars("Wafer", "For 300 mm. Auto follows the process.", (2e3, 5e4), auto=True)
    ] = None
    defects: Annotated[
        float | None,
        Setting(
            "Defects a cm²", "number", "In a cm². Auto follows the process.", (0, 10), (0.02, 0.5), auto=True
        ),
    ] = None
    spare_cores: Annotated[
        float,
        Setting(
            "Spare cores", "number", "Built to replace faulty ones, for each core: H100 has 12 for 132.",
            (0, 1), (0.01, 0.25),
        ),
    ] = 0.09  # fmt: skip
    hbm: Annotated[
        float | None,
        _dollars(
            "HBM, a GiB", "For a GiB, beyond each stack's base die. Auto follows its kind.", (5, 40), True
        ),
    ] = None
    dram: Annotated[
        float | None,
        _dollars("DRAM, a GiB", "For a GiB of GDDR, LPDDR or DDR. Auto follows its kind.", (1, 15), True),
    ] = None
    layer: Annotated[float, _dollars("3D layer, a mm²", "For a mm² of one layer of 3D DRAM.", (0.1, 1))] = 0.3
    interposer: Annotated[float, _dollars("Interposer, a mm²", "For a mm², with assembly.", (0.1, 1))] = 0.4
    largest_interposer: Annotated[
        float,
        Setting(
            "Largest interposer", "area", "What can be made: 5.5 reticles in 2026.", (1, 1e6), (1200, 12000)
        ),
    ] = 4700.0
    bonding: Annotated[
        float,
        Setting(
            "Bonding yield", "number", "Of each die, stack or layer. One failure loses the package.",
            (0.5, 1), (0.9, 1),
        ),
    ] = 0.98  # fmt: skip
    test: Annotated[float, _dollars("Test, 100 mm²", "For each 100 mm² of die.", (1, 30))] = 8.0
    board: Annotated[
        float,
        _dollars(
            "Board, a watt", "Regulators and air cooling, for a watt. Liquid costs half more.", (0.1, 2)
        ),
    ] = 0.35
