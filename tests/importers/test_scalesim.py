"""SCALE-Sim topologies and configs."""

import csv
from pathlib import Path

import pytest
from support.checkout import CHECKOUT
from support.graphs import assert_well_formed, ops_of, products

from chipsandbox.core import SandboxError, load_chip, load_workload

SAMPLES = Path(__file__).parent / "samples"
CORPUS = CHECKOUT.parent / "shared" / "scalesim"
needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="SCALE-Sim's own files are not beside the checkout"
)
CONV, GEMM, CONFIG = ((SAMPLES / name).read_text() for name in ("conv.csv", "gemm.csv", "array.cfg"))

SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows": lambda text: text.replace("\n", ",\r\n"),
    "spaces": lambda text: text.replace(",", ",\u00a0 "),
    "title": lambda text: "Network, version 2, 2024\n,,,\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n,,,,\n"),
    "no header": lambda text: text.partition("\n")[2],
    "empty column": lambda text: "," + text.replace("\n", "\n,"),
    "comments": lambda text: "# 1,2,3,4\n" + text.replace("\n", ",# note, 5\n"),
    "thousands": lambda text: text.replace("2048", '"2,048"').replace("4096", "4096.0"),
}


def opened(folder, text, encoding="utf-8", **params):
    (folder / "net.csv").write_bytes(text.encode(encoding))
    return load_workload(folder / "net.csv", **params)


def test_layers_follow_scale_sim_s_rules():
    workload = load_workload(SAMPLES / "conv.csv")
    assert products(workload) == [(110 * 110, 64, 147, 1), (54 * 54, 1, 9, 64), (1, 1000, 2048, 1)]
    assert_well_formed(workload.graph())
    assert products(load_workload(SAMPLES / "gemm.csv", batch=2)) == [
        (256, 4096, 1024, 1),
        (256, 1024, 4096, 1),
    ]


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_however_it_is_saved_it_gives_the_clean_result(tmp_path, change, encoding):
    for text in (CONV, GEMM):
        changed = opened(tmp_path, SAVED_AS[change](text), encoding)
        assert ops_of(changed) == ops_of(opened(tmp_path, text))
        assert not changed.graph().warnings


def test_extra_columns(tmp_path):
    assert products(opened(tmp_path, "Layer,M,K,N,Batch\nfc,2,3,4,5")) == [(10, 4, 3, 1)]
    assert "Sparsity" in opened(tmp_path, "fc,2,3,4,2:4").graph().warnings[0]
    assert len(products(opened(tmp_path, GEMM + "Total,256,5120,5120"))) == 2
    assert "titles (line 4)" in opened(tmp_path, GEMM + "head,,,").graph().warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GEMM + "fc,B,H,D", "line 4: M must be a whole number"),
        (GEMM + "fc,1 2,3,4", "line 4: M must be"),
        (GEMM + "fc,1,0,4", "line 4: N must be"),
        (GEMM + "fc,1,2", "line 4: 'fc' lacks K"),
        (GEMM + "fc,1.000,2,3", "line 4: .* ambiguous"),
        ("fc,B,H,D\nfc,1,2,3", "line 1"),
        (CONV + "c,1,2,3", "line 5: 'c' lacks channels, filters"),
        (CONV + "c,2,2,5,5,1,1,1", "line 5: the filter"),
        (CONV.replace("Channels,Num Filter,Strides", "Strides,Channels"), "line 1: .* header with filters"),
        (GEMM.replace("up", '"up'), "never closed"),
        ("", "no layers"),
    ],
)
def test_a_layer_is_never_dropped(tmp_path, text, message):
    with pytest.raises(SandboxError, match=rf"net\.csv.*{message}"):
        opened(tmp_path, text)


@needs_corpus
def test_scale_sim_s_own_topologies():
    refused, rows = [], list(csv.DictReader((CORPUS / "files.csv").read_text().splitlines()))
    for row in rows:
        try:
            workload = load_workload(CORPUS / row["file"])
        except SandboxError as error:
            assert ", line " in str(error)
            refused.append(Path(row["file"]).stem)
            continue
        assert len(ops_of(workload)) == int(row["numeric_rows"])
        assert not row["scalesim_macs"] or workload.graph().flops == 2 * int(row["scalesim_macs"])
    assert (len(rows), sorted(refused)) == (
        131,
        ["LSTM", "LSTM_template", "MLPERF", "MLPERF", "Sentimental_seqLSTM"],
    )


def configured(folder, text):
    (folder / "chip.cfg").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    return load_chip(folder / "chip.cfg")


def test_a_config_is_a_one_core_int8_chip(tmp_path):
    chip = configured(tmp_path, CONFIG.replace("ArrayWidth:", "arraywidth ="))
    mxu = chip.part("mxu")
    assert (chip.cores, mxu.rows, mxu.cols, mxu.dataflow, mxu.overlap_weights) == (1, 16, 32, "os", False)
    assert (mxu.rate_int8, mxu.rate_bf16, chip.value("sram.capacity")) == (1, 0, 224 * 1024)
    assert chip.value("dram.bandwidth").value == 12
    assert configured(tmp_path, CONFIG.partition("[run_presets]")[0]).value("dram.bandwidth").value > 16 + 32


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Height: 16", "Height: 0", "line 5: ArrayHeight must be"),
        ("Bandwidth: 12", "Bandwidth: 12,0", "line 11: Bandwidth must be one"),
        ("flow: os", "flow: rs", "line 10: Dataflow must be one of"),
        ("ArrayWidth: 32", "", "has no ArrayWidth"),
        ("ArrayWidth: 32", "ArrayWidth: 32\nArrayWidth: 8", "line 7: ArrayWidth is also given on line 6"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, old, new, message):
    with pytest.raises(SandboxError, match=message):
        configured(tmp_path, CONFIG.replace(old, new))


@needs_corpus
def test_scale_sim_s_own_configs():
    chips = {path.stem: load_chip(path) for path in (CORPUS / "configs").glob("*.cfg")}
    assert len(chips) == 13
    assert [chips["eyeriss"].value(path) for path in ("mxu.rows", "mxu.cols", "sram.capacity")] == [
        12,
        14,
        108 * 1024,
    ]
