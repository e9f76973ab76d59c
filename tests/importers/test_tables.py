"""Topologies, traces and measurements are read by their headers."""

from pathlib import Path

import pytest
from support.graphs import assert_well_formed

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.formats.importers.traces import read_trace
from chipsandbox.core.formats.measurements import read_measurements

TABLES = Path(__file__).parent / "samples" / "tables"
TRACE = [1204, 77, 15320, 9, 1204, 88211]
PRODUCT = 2 * 128 * 256 * 512


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    ("name", "flops"),
    [
        ("other-order", 2 * 56 * 56 * 9 * 64 * 128),
        ("groups", 2 * 56 * 56 * 9 * 2 * 128),
        ("numbered-names", 3 * PRODUCT),
        ("pandas-index", 2 * PRODUCT),
        ("count", 12 * PRODUCT),
        ("two-strides", 2 * (16 * 99 * 9 * 8 * 16 + 16 * 49 * 3 * 16 * 32)),
    ],
)
def test_saved_topologies(name, flops):
    graph = load_workload(TABLES / f"{name}.csv").graph()
    assert (graph.flops, graph.warnings) == (flops, ())
    assert_well_formed(graph)


@pytest.mark.parametrize(
    ("text", "flops"),
    [
        ("K;N;M\n512;256;128", PRODUCT),
        ("#,Name,M,N,K,GFLOPs,Notes\n1,a,128,256,512,0.03,slow", PRODUCT),
        ("# m n k\n128 256 512", PRODUCT),
        ("0,qkv,128,256,512\n1,out,128,256,512", 2 * PRODUCT),
        ("| Layer | M | N | K |\n|---|---|---|---|\n| sum | 128 | 256 | 512 |", PRODUCT),
        ("Op,Repeats,M (rows),N,K\na,2,128,256,512\nb,,128,256,512\nc,3,128,256,512", 6 * PRODUCT),
        ("name,in_channels,out_channels,kernel_size,stride,padding,input_size\nc,3,64,7,2,3,224",
         2 * 112 * 112 * 147 * 64),
        ("H,W,Cin,Cout,Kernel,Padding,Dilation\n10,20,4,8,1x3,same,2", 2 * 200 * 3 * 4 * 8),
        ("H,W,Cin,Cout,Kernel,Dilation\n10,20,4,8,3,2", 2 * 6 * 16 * 9 * 4 * 8),
        ("N,C,K,H,W,R,S\n2,4,8,10,20,3,1", 2 * 2 * 8 * 20 * 3 * 4 * 8),
    ],
)  # fmt: skip
def test_other_spellings_of_a_topology(saved, text, flops):
    graph = load_workload(saved(text)).graph()
    assert (graph.flops, graph.warnings) == (flops, ())


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("Layer,M,N,K,Heads\na,128,256,512,8", "'Heads' is not known"),
        ("Heads,M,N,K\n8,128,256,512", "'Heads' is not known"),
        ("a,128,256,512,8", "without a heading"),
        ("Layer,M,N,K\na,128,256,512\n# b,1,2,3", "comments (line 3)"),
        (",Layer,M,N,K\n0,a,128,256,512\n1,Total,128,256,512", "totals"),
    ],
)
def test_what_is_left_out_is_named(saved, text, remark):
    graph = load_workload(saved(text)).graph()
    assert graph.flops == PRODUCT and remark in graph.warnings[0]


def test_a_column_of_types(saved):
    work = load_workload(saved("M,N,K,Precision\n1,2,3,BF16\n1,2,3,bf16\n1,2,3,fp8"))
    assert [op.b.dtype for op in work.graph().blocks[0].ops] == ["bf16", "bf16", "fp8"]


@pytest.mark.parametrize("name", ["trace-pandas.csv", "trace-two-columns.txt", "trace-thousands.csv"])
def test_saved_traces(name):
    assert read_trace(TABLES / name).tolist() == TRACE


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("index,row\n", "{0},{1}"),
        ("Row ID;Time (s)\n", "{1};0,{0}"),
        (",index\n", "{0},{1}"),
        ("# step row\n", "{0} {1}"),
        ("table\titem_id\n", "users\t{1}"),
        ("", "{0},{1}"),
        ("", '"{1:,}"'),
    ],
)
def test_other_spellings_of_a_trace(saved, header, row):
    text = header + "\n".join(row.format(*pair) for pair in enumerate(TRACE))
    assert read_trace(saved(text)).tolist() == TRACE


@pytest.mark.parametrize("step", ["", "#REF!", "#N/A"])
def test_a_damaged_counter_does_not_change_a_trace(saved, step):
    assert read_trace(saved(f"step,row\n{step},5\n1,7\n{step},9\n")).tolist() == [5, 7, 9]


def test_saved_measurements():
    remarks = []
    rows = read_measurements(TABLES / "measured.csv", None, warn=remarks.append)
    assert [[row.work.params[key] for key in ("m", "batch", "dtype")] for row in rows] == [
        [m, 8, "int8"] for m in (512, 1024, 2048)
    ]
    assert [row.time_s for row in rows] == [9.1e-6, 14.2e-6, 24.9e-6]
    assert len(remarks) == 1 and "totals" in remarks[0]


@pytest.mark.parametrize(
    "text",
    [
        "Latency [ms],K,N,M\n0.0125,1,1,1\n1.25,1,1,1",
        "m,n,k,time\n1,1,1,12.5 µs\n1,1,1,1.25ms",
        "m;n;k;time_ms\n1;1;1;0,0125\n1;1;1;1,250",
    ],
)
def test_other_spellings_of_a_time(saved, text):
    assert [row.time_s for row in read_measurements(saved(text), None)] == [12.5e-6, 1.25e-3]


def test_an_unknown_column_of_measurements_is_named(saved):
    remarks = []
    read_measurements(saved("m,n,k,time_us,TFLOPS,split_k\n1,1,1,1,2,4"), None, warn=remarks.append)
    assert len(remarks) == 1 and "'split_k'" in remarks[0]


def test_another_chips_rows_are_refused(saved):
    path = saved("GPU,m,n,k,time_us\nA100,1,1,1,1")
    assert (
        len(read_measurements(path, None, "a100")) == len(read_measurements(path, None, fitted="mine")) == 1
    )
    with pytest.raises(SandboxError, match="no rows of 'h100', only of 'A100'"):
        read_measurements(path, None, "h100")
