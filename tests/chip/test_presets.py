import tomllib

import pytest

from chipsandbox.core import SandboxError, load_chip, save_chip
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.formats.designs.chips import chip_presets, save_as_preset

# Dense TFLOP/s or TOP/s, as the vendors publish them.
PEAKS = {
    "tpu-v1": {"int8": 92},
    "tpu-v2": {"bf16": 46},
    "tpu-v3": {"bf16": 123},
    "tpu-v4i": {"bf16": 138, "int8": 138},
    "tpu-v4": {"bf16": 275, "int8": 275},
    "tpu-v5e": {"bf16": 197, "int8": 394, "int4": 788},
    "tpu-v5p": {"bf16": 459, "fp8": 459, "int8": 918, "int4": 1840},
    "tpu-v6e": {"bf16": 918, "fp8": 918, "int8": 1836, "int4": 3680},
    "tpu-v7": {"bf16": 2307, "fp8": 4614},
    "v100": {"fp16": 125, "bf16": 0},
    "a100": {"tf32": 156, "bf16": 312, "int8": 624, "int4": 1248},
    "l40s": {"tf32": 183, "bf16": 362, "fp8": 733},
    "h100": {"tf32": 494.7, "bf16": 989.4, "fp8": 1979},
    "h200": {"tf32": 494.7, "bf16": 989.4, "fp8": 1979},
    "b200": {"tf32": 1125, "bf16": 2250, "fp8": 4500, "fp4": 9000},
    "gb200": {"bf16": 2500},
    "b300": {"bf16": 2250, "fp8": 4500, "fp4": 14000, "int8": 154},
    "rubin": {"bf16": 4000, "fp8": 17500, "fp4": 35000},
    "mi300x": {"bf16": 1307, "fp8": 2610},
    "mi355x": {"bf16": 2500, "fp8": 5000, "fp4": 10100},
    "trainium2": {"bf16": 629, "fp8": 1258},  # of the arrays alone
    "mtia2": {"bf16": 177, "int8": 354},
    "groq": {"fp16": 188, "int8": 750},
}
# Google gives only upper bounds.
AREAS = {
    "tpu-v1": 331,
    "tpu-v3": 700,
    "tpu-v4i": 400,
    "tpu-v4": 600,
    "v100": 815,
    "a100": 826,
    "h100": 814,
    "l40s": 609,
    "mtia2": 421,
}
IDLE_WATTS = {"tpu-v1": 28, "tpu-v2": 53, "tpu-v3": 123, "tpu-v4i": 55, "tpu-v4": 90, "a100": 67, "h100": 122}
SHIPPED = [preset for preset in chip_presets() if preset.group != "user"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CHIPSANDBOX_HOME", str(tmp_path))


def peak_tera(chip, dtype):
    unit = chip.core[0]
    return 2 * chip.cores * unit.count * unit.rows * unit.cols * unit.rate(dtype) * chip.clock / 1e12


def test_presets_come_first_and_examples_apart():
    assert [(preset.name, preset.group) for preset in SHIPPED] == [
        *((name, "preset") for name in ("starter", *PEAKS)),
        *((name, "example") for name in ("chiplets", "edge", "sram-only")),
    ]


@pytest.mark.parametrize("name", PEAKS)
def test_peaks_are_the_published_ones(name):
    chip = load_chip(name)
    assert {dtype: peak_tera(chip, dtype) for dtype in PEAKS[name]} == pytest.approx(PEAKS[name], rel=0.02)


@pytest.mark.parametrize("name", AREAS)
def test_area_is_near_the_published_one_and_the_bare_rule_is_not_far(name):
    chip = load_chip(name)
    assert resolve(chip).area_mm2 == pytest.approx(AREAS[name], rel=0.1)
    assert resolve(chip.with_values({"calibration.area": 1})).area_mm2 == pytest.approx(AREAS[name], rel=0.3)


@pytest.mark.parametrize("name", IDLE_WATTS)
def test_idle_power_is_near_the_published_one(name):
    assert resolve(load_chip(name)).idle_power_w == pytest.approx(IDLE_WATTS[name], rel=0.1)


@pytest.mark.parametrize("preset", SHIPPED, ids=lambda preset: preset.name)
def test_every_preset_can_be_built_and_saves_unchanged(preset, tmp_path):
    chip = load_chip(preset.name)
    assert resolve(chip).buildable
    assert resolve(chip).warnings == ()
    save_chip(chip, tmp_path / "copy.toml")
    assert (tmp_path / "copy.toml").read_text("utf-8") == preset.path.read_text("utf-8")


@pytest.mark.parametrize("preset", [p for p in SHIPPED if p.name in PEAKS], ids=lambda preset: preset.name)
def test_every_figure_of_a_real_chip_has_a_source(preset):
    data = tomllib.loads(preset.path.read_text("utf-8"))
    figures = {key for key, value in data.items() if not isinstance(value, dict | list)} - {"format", "name"}
    for part in data["core"] + data["shared"]:
        figures |= {f"{part['name']}.{key}" for key in part.keys() - {"name", "kind"}}
    chip = load_chip(preset.name)
    assert figures <= chip.sources.keys()
    for path in chip.sources:
        chip.value(path)  # raises if the source is of no setting


@pytest.mark.parametrize(("base", "sibling"), [("h100", "h200"), ("b200", "gb200")])
def test_siblings_differ_only_in_datasheet_figures(base, sibling):
    first, second = load_chip(base), load_chip(sibling)
    datasheet = ("clock", "power_limit", "hbm.technology", "hbm.capacity", "hbm.bandwidth")
    datasheet += ("nvlink.domain",)
    trust = ("calibration.basis", "calibration.error", "calibration.attention_error")
    rebuilt = first.with_values({path: second.value(path) for path in datasheet + trust})
    for field in ("cores", "core", "shared", "compiler", "calibration"):
        assert getattr(rebuilt, field) == getattr(second, field)


def test_the_edge_chip_is_small():
    chip = load_chip("edge")
    assert peak_tera(chip, "int8") == pytest.approx(4, rel=0.05)
    assert resolve(chip).area_mm2 < 30


def test_a_users_preset_is_found_by_name_and_replaced_only_on_request():
    chip = load_chip("starter").with_values({"cores": 7})
    preset = save_as_preset(chip, "My ../Chip")
    assert (preset, preset.title) == (chip_presets()[-1], "My ../Chip")
    assert load_chip("my-chip").cores == 7
    with pytest.raises(SandboxError, match="already have"):
        save_as_preset(chip, "my chip")
    save_as_preset(chip.with_values({"cores": 8}), "my chip", overwrite=True)
    assert load_chip("My Chip").cores == 8


def test_a_shipped_preset_is_never_overwritten():
    chip = load_chip(SHIPPED[0].name)
    with pytest.raises(SandboxError, match="shipped"):
        save_as_preset(chip, "H100", overwrite=True)
    with pytest.raises(SandboxError, match="shipped"):
        save_chip(chip, SHIPPED[0].path)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(SandboxError, match="did you mean 'tpu-v5e'"):
        load_chip("tpuv5e")
