"""Software stacks: their files, and their costs."""

import shutil
from pathlib import Path

import pytest

from chipsandbox.cli.main import main
from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.formats.folders import shipped_folder
from chipsandbox.core.formats.software import load_software, software_path, software_presets
from chipsandbox.core.formats.step_times import read_step_times

SAMPLE = Path(__file__).with_name("software-format-1.toml")


def stack(tmp_path, text):
    (tmp_path / "mine.toml").write_text(f"format = 1\n{text}")
    return tmp_path / "mine.toml"


def decode(software, **params):
    return simulate(
        load_chip("h100"), load_workload("llama3-8b", phase="decode", software=software, **params)
    )


def test_a_file_of_format_1_opens_whole():
    read = load_software(SAMPLE)
    assert [delay.value for delay in dict(read.host).values()] == pytest.approx(
        [1e-3, 2e-5, 1e-5, 5e-6, 4e-4]
    )
    assert list(dict(read.kernels).values()) == [1.1, 1.5, 0.2, 2, 1.25, False, False, "library"]
    assert (read.title, read.training.shards_optimizer, read.scheduler.max_batch) == ("Our server", True, 256)


def test_every_shipped_file_is_a_choice_and_a_copy_gives_the_same_result(tmp_path):
    assert {path.stem for path in (shipped_folder() / "software").glob("*.toml")} == set(software_presets())
    assert decode(shutil.copy(software_path("vllm"), tmp_path)).time_s == decode("vLLM").time_s


def test_host_time_adds_up_by_step_layer_and_sequence_and_an_edit_shows_at_once(tmp_path):
    limit_s = decode("none", batch=8).time_s
    for text, added_s in (
        ("step_time = '1 ms'", 1e-3),
        ("layer_time = '20 us'", 32 * 20e-6),
        ("sequence_time = '10 us'", 80e-6),
    ):
        result = decode(stack(tmp_path, f"[host]\n{text}"), batch=8)
        assert result.losses["software"] == pytest.approx(added_s)
        assert result.time_s == pytest.approx(limit_s + added_s, rel=0.005)


def test_issuing_kernels_binds_short_prefills_and_neither_long_ones_nor_decode(tmp_path):
    path, chip = stack(tmp_path, "[host]\nissue_time = '1 ms'"), load_chip("h100")
    short, long = (simulate(chip, load_workload("llama3-8b", seq=seq, software=path)) for seq in (64, 8192))
    assert short.time_s == pytest.approx(32e-3, rel=0.03)
    assert long.time_s == simulate(chip, load_workload("llama3-8b", seq=8192)).time_s
    assert decode(path).time_s == decode("none").time_s


def test_unfused_kernels_move_more_bytes(tmp_path):
    chip, work = load_chip("h100"), load_workload("llama3-8b", batch=8)
    fused_bytes = simulate(chip, work).memory_traffic_bytes
    for setting, least_bytes in (
        ("fuses_attention", 8 * 32 * 2048**2 * 2 * 3),
        ("fuses_pointwise", 8 * 2048 * 14336 * 2 * 3),
    ):
        result = simulate(chip, work.with_params(software=stack(tmp_path, f"[kernels]\n{setting} = false")))
        assert result.memory_traffic_bytes - fused_bytes > 32 * least_bytes


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[host]\nlayer_tim = '1 us'", "line 3.*did you mean 'layer_time'"),
        ("[host]\nlayer_time = '100 clk'", "line 3.*not clocks"),
        ("[kernels]\nvector = 0.5", "line 3.*out of range"),
        ("[hosts]", "did you mean 'host'"),
        ("[[core]]", "not a software stack"),
    ],
)
def test_a_bad_file_is_refused_on_loading(tmp_path, text, words):
    with pytest.raises(SandboxError, match=words):
        load_workload("gpt2", software=stack(tmp_path, text))


def test_an_unknown_stack_lists_the_choices(tmp_path):
    with pytest.raises(SandboxError, match=r"one of none, vllm.*or the path"):
        load_workload("gpt2", software="jax")
    with pytest.raises(SandboxError, match="no such file"):
        load_workload("gpt2", software=tmp_path / "absent.toml")


def test_calibrate_recovers_a_known_stack_from_step_times(tmp_path, capsys):
    true, chip = stack(tmp_path, "[host]\nlayer_time = '70 us'\nsequence_time = '12 us'"), load_chip("h100")
    lines = ["Model;Phase;Batch size;TP;Step time (ms)"]
    for name in ("gpt2", "llama3-8b", "llama3-70b"):
        for batch in (1, 64):
            work = load_workload(name, phase="decode", batch=batch, chips=2, software=true)
            lines.append(f"{name};decode;{batch};2;{simulate(chip, work).time_s * 1e3:.5f}".replace(".", ","))
    (tmp_path / "steps.csv").write_text("\n".join(lines))
    out = tmp_path / "fitted.toml"
    with pytest.raises(SystemExit, match="0"):
        main(["calibrate", "h100", str(tmp_path / "steps.csv"), "--software", "none", "-o", str(out)])
    host = load_software(out).host
    assert (host.layer_time.value, host.sequence_time.value) == pytest.approx((70e-6, 12e-6), rel=0.02)
    assert "models left out of the fit: 0." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model,phase,batch,step_s\ngemm,decode,1,0.1", "line 2.*not a model that runs under"),
        ("model,phase,batch,chips,tp,step_s\ngpt2,decode,1,8,2,0.1", "chips is 8, but"),
        ("model,phase,batch,time\ngpt2,decode,1,0.1", "no unit"),
        ("m,n,k,time_us\n1,1,1,1", "needs a header with model, phase, batch"),
    ],
)
def test_a_bad_table_of_steps_is_refused(tmp_path, text, words):
    (tmp_path / "steps.csv").write_text(text)
    with pytest.raises(SandboxError, match=words):
        read_step_times(tmp_path / "steps.csv")


def test_mixed_precision_keeps_all_but_the_layers_products_in_16_bits(tmp_path):
    path, chip = stack(tmp_path, "[training]\nmixed_precision = true"), load_chip("h100")
    work = load_workload("llama3-8b", phase="train", dtype="fp8")
    implied, asked = (
        simulate(chip, work.with_params(software=path)),
        simulate(chip, work.with_params(quantize=True)),
    )
    assert implied.time_s == asked.time_s > simulate(chip, work).time_s


def test_an_attention_kernel_bound_by_the_core_s_memory_gains_nothing_from_faster_matrix_units(tmp_path):
    work = load_workload(
        "llama3-8b", seq=8192, software=stack(tmp_path, "[kernels]\nattention_traffic = 0.5")
    )
    chip = load_chip("h100").with_values({"smem.bandwidth": "200 GB/s", "power_limit": "none"})
    for each in (chip, chip.with_values({"tensor_core.count": 8})):
        (op,) = [op for op in simulate(each, work).ops if op.kind == "attention"]
        assert op.time_s == pytest.approx(0.5 * op.flops / (132 * 200e9), rel=0.01)
