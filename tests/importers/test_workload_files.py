"""Workload files, and index traces."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support.graphs import assert_well_formed, op_named, ops_of

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.errors import Cancelled
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.formats.workloads.loading import is_workload_file

SAMPLES = Path(__file__).parent / "samples"
MATMUL = '[[op]]\nkind = "matmul"\nm = 8\nn = 8\nk = 8\n'


def written(folder, text):
    path = folder / "model.toml"
    path.write_text(f"format = 1\n{text}", encoding="utf-8")
    return path


def test_the_frozen_op_list():
    workload = pickle.loads(pickle.dumps(load_workload(SAMPLES / "ops.toml", batch=4)))
    assert_well_formed(workload.graph())
    conv, qkv, attention = 256 * 32 * 9 * 8, 256 * 96 * 32, 4 * 4 * 64 * 64 * 16
    assert workload.graph().flops == 2 * (conv + 3 * (qkv + attention))
    assert (workload.title, workload.graph().items, workload.graph().chips) == ("Every kind of op", 4, 2)
    assert op_named(workload, "qkv").b.dtype == "int8"
    assert op_named(workload, "attention").kv.name == "qkv"
    assert op_named(workload, "add").writes == op_named(workload, "layernorm").reads
    (result,) = op_named(workload, "softmax").writes
    assert (result.elements, result.role) == (4 * 32, "output")


def test_the_frozen_transformer():
    graph = load_workload(SAMPLES / "transformer.toml").graph()
    attention, ffn = 256 * (2 * 256 + 2 * 64), 3 * 256 * 512
    per_token = 4 * attention + ffn + 3 * (2 * ffn + 256 * 4) + 256 * 1000
    assert graph.flops == 3 * (2 * per_token + 4 * 4 * 256 * 100)


def test_a_repeated_op_is_a_block_with_its_own_weights(tmp_path):
    graph = load_workload(written(tmp_path, f"{MATMUL}{MATMUL}repeat = 5\n{MATMUL}")).graph()
    assert [block.repeat for block in graph.blocks] == [1, 5, 1]
    assert (graph.flops, graph.parameter_count) == (7 * 2 * 8**3, 7 * 64)
    assert_well_formed(graph)


def test_an_op_that_does_not_fit_the_last_result_has_its_own_input(tmp_path):
    first, second = ops_of(load_workload(written(tmp_path, MATMUL + MATMUL.replace("k = 8", "k = 9"))))
    assert (first.out.role, second.a.role) == ("output", "input")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATMUL + "bacth = 2", "line 7: 'bacth' is not a key here; did you mean 'batch'"),
        (MATMUL.replace("n = 8", "n = 0"), "line 5: n must be a whole number"),
        (MATMUL.replace("n = 8", "n = nan"), "line 5: n must be a whole number"),
        (MATMUL.replace("n = 8", 'n = "7 / 2"'), "line 5: n must be a whole number"),
        (MATMUL.replace("n = 8", 'n = "1 / 0"'), "line 5: .* no finite value"),
        (MATMUL.replace("n = 8", 'n = "9 ** 9 ** 9"'), "line 5: .* not a formula"),
        (MATMUL.replace("n = 8", 'n = "exit()"'), "line 5: .* not a formula"),
        (MATMUL.replace("n = 8", 'n = "width"'), r"line 5: 'width' is not a number in \[params\]"),
        (MATMUL.replace("n = 8", ""), "line 2: this matmul needs n"),
        (MATMUL + 'inputs = ["nothing"]', "line 2: inputs names 'nothing'"),
        ('[[op]]\nkind = "relu"', "needs elements"),
        ('[[op]]\nkind = "fft"', "line 3: an op's kind must be one of matmul"),
        ("[shape]\nlayers = 2", r"\[shape\] needs width"),
        ("[shape]\nlayers = 2\nwidth = 10\nheads = 3\nffn = 8", "must divide width"),
        ('kind = "gemm"\n[params]\nm = -1', "line 4: m must be"),
        ('kind = "embedding"\n[params]\ntrace = "other.npy"', "line 4: .* cannot name another file"),
        ('[[core]]\nname = "mxu"', "a chip design"),
    ],
)
def test_mistakes_are_refused_with_their_line(tmp_path, text, message):
    with pytest.raises(SandboxError, match=rf"model\.toml.*{message}"):
        load_workload(written(tmp_path, text))


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "new.toml").write_text("format = 2\n" + MATMUL)
    with pytest.raises(SandboxError, match="format 2"):
        load_workload(tmp_path / "new.toml")


def test_a_long_list_reports_progress_and_can_be_cancelled(tmp_path):
    path, seen = written(tmp_path, MATMUL * 1000), []
    assert len(ops_of(load_workload(path, progress=seen.append))) == 1000
    assert seen == sorted(seen) and len(seen) > 3 and seen[-1] == 1

    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        load_workload(path, progress=cancel)


def test_workload_files_are_told_from_chips():
    assert all(is_workload_file(SAMPLES / name) for name in ("ops.toml", "transformer.toml", "conv.csv", ""))
    assert not any(
        is_workload_file(path) for path in (SAMPLES / "array.cfg", *(p.path for p in chip_presets()))
    )


def traced(path, **params):
    (table,) = ops_of(load_workload("embedding", trace=path, **params))[0].tables
    assert table.lookups == len(table.trace) // 8
    return np.frombuffer(table.trace, np.int64).tolist()


@pytest.mark.parametrize("dtype", ["u1", "<i4", ">i8", "f2", "f8"])
def test_a_trace_in_npy_is_read_row_by_row(tmp_path, dtype):
    np.save(tmp_path / "t.npy", np.asfortranarray(np.array([[5, 0], [9, 5]], dtype)))
    assert traced(tmp_path / "t.npy") == [5, 0, 9, 5]


@pytest.mark.parametrize(
    "text", ["5\n0\n9\n5", "5,0\r\n9,5\r\n", "Trace\n\nrow;\n5;\n0;\n9;\n5.0;", "# run 3\n[5, 0, 9, 5]"]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_trace_in_text(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert traced(tmp_path / "t.csv") == [5, 0, 9, 5]


def test_a_table_grows_to_hold_its_trace():
    graph = load_workload("embedding", trace=SAMPLES / "trace.csv", rows=10, dim=1).graph()
    assert graph.parameter_count == 12346 and "grown" in graph.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n-3", "line 3: '-3'"),
        ("1\n2.5", "line 2"),
        ("1\nnan\n2", "line 2"),
        ("row\n1\nseven\n2", "line 3"),
        ("a,b\n0,17\n1,4", "of the columns 'a', 'b'"),
        ("table,row\n0,17\n1,4", "line 3: the column 'table' names several"),
        ("row,hits\n0,17\n1,4", "line 2: the column 'hits' is not known"),
        ("row\n1,204\n77\n15,320\n", "numbers or thousands"),
        ("", "no row numbers"),
    ],
)
def test_a_bad_text_trace_is_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(SandboxError, match=message):
        traced(tmp_path / "t.csv")


@pytest.mark.parametrize("array", [[1, -1], [0.5], [2**62], [], [{}], ["1"]], ids=str)
def test_a_bad_npy_trace_is_refused(tmp_path, array):
    np.save(tmp_path / "t.npy", np.array(array))
    with pytest.raises(SandboxError, match=r"t\.npy"):
        traced(tmp_path / "t.npy")
