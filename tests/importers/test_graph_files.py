"""StableHLO however it is written, and the refusal of bad or oversized graphs."""

import json
import pickle
import zipfile
from itertools import pairwise

import onnx
import pytest
from support import onnx_models
from support.exports import (
    SQUARE,
    aten,
    dot,
    function,
    pt2,
    stablehlo_layers,
    stablehlo_loop,
    torch_layers,
    torch_program,
    zipped,
)

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.formats.workloads.loading import is_workload_file

PRODUCT = 2 * 16**3


@pytest.fixture
def opened(tmp_path):
    def open_file(name, data, **params):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        assert is_workload_file(tmp_path / name)
        return load_workload(tmp_path / name, **params).graph()

    return open_file


@pytest.mark.parametrize(
    ("loop", "trips"),
    [
        ((0, "LT", 6, 1), 6),
        ((1, "LE", 9, 2), 5),
        ((10, "GT", 0, -3), 4),
        ((2, "NE", 10, 4), 2),
        ((0, "LT", 10**9, 1), 10**9),
    ],
)
def test_a_counted_loop(opened, loop, trips):
    graph = opened("loop.mlir", stablehlo_loop(*loop))
    assert (graph.flops, graph.warnings) == (trips * PRODUCT, ())


def test_a_loop_of_unknown_length_gets_a_parameter(opened):
    graph = opened("loop.mlir", stablehlo_loop(0, "LT", 6, 0), trips=7)
    assert graph.flops == 7 * PRODUCT and "set trips" in graph.warnings[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(" : (", "\n      : ("),
        lambda text: f'// a {{ comment\nmodule attributes {{note = "}} %x = y"}} {{\n{text}}}',
        lambda text: text.replace("\n", " "),
        lambda text: text.replace("stablehlo.", "mhlo.").replace("@main", "@forward"),
    ],
    ids=["windows", "wrapped", "braces", "one line", "mhlo"],
)
@pytest.mark.parametrize("name", ["model.mlir", "model.txt"])
def test_stablehlo_however_it_is_saved(opened, name, change):
    assert opened(name, change(stablehlo_layers(3))).flops == 3 * PRODUCT


def test_unknown_ops_are_named_and_the_work_after_them_counts(opened):
    lines = [f"%a = stablehlo.custom_call @my_kernel(%x0) : ({SQUARE}) -> {SQUARE}", dot("%b", "%a", "%w")]
    nodes = [aten("wobble", "a", self="x"), aten("mm", "b", self="a", mat2="w")]
    archive = pt2(torch_program(nodes, dict.fromkeys("xwab", (16, 16)), "x", "w"))
    for graph, name in (
        (opened("a.mlir", function("main", lines, "%b")), "my_kernel"),
        (opened("a.pt2", archive), "wobble"),
    ):
        assert graph.flops == PRODUCT and f"{name} (1)" in graph.warnings[0]


def test_nothing_is_unpickled(opened, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with zipfile.ZipFile(path := tmp_path / "plain.zip", "w") as archive:
        archive.writestr("archive/data/sample_inputs/model.pt", pickle.dumps(Trap()))
        archive.writestr("archive/data/weights/model.pt", pickle.dumps(Trap()))
        archive.writestr("archive/models/model.json", json.dumps(torch_layers(1)))
    assert opened("model.pt2", path.read_bytes()).weight_bytes == 512
    assert not (tmp_path / "ran").exists()


def doubling_calls():
    def calls(callee):
        return [
            f"%{a} = call @{callee}(%{b}, %w) : ({SQUARE}, {SQUARE}) -> {SQUARE}"
            for a, b in (("a", "x0"), ("b", "a"))
        ]

    names = ["main", *(f"f{i}" for i in range(40))]
    return "".join(function(a, calls(b), "%b") for a, b in pairwise(names)) + function(
        names[-1], [dot("%b", "%x0", "%w")], "%b"
    )


def empty_attributes():
    crowded = onnx_models.node("Relu", "x", "y")
    crowded.attribute.extend([onnx.AttributeProto()] * 400)
    return onnx_models.model([crowded] * 2000, {"x": [1]}).SerializeToString()


def huge_shape():
    return pt2(torch_program([aten("relu", "y", self="x")], dict.fromkeys("xy", (2**40, 2**40)), "x"))


BAD = {
    "empty.pt2": (lambda: b"", "not an archive from torch.export.save"),
    "cut.pt2": (lambda: pt2(torch_layers(2))[:-30], "damaged"),
    "saved.pt2": (lambda: zipped({"archive/data.pkl": b""}), "no exported graph"),
    "bomb.pt2": (lambda: pt2(b" " * 2**25, compression=zipfile.ZIP_DEFLATED), "unpacks to more"),
    "bzip.pt2": (lambda: pt2("{}", compression=zipfile.ZIP_BZIP2), "compressed in a way"),
    "deep.pt2": (lambda: pt2("[" * 10**5), "nested too deeply"),
    "crowded.pt2": (lambda: pt2("[" + "[]," * 6_000_000 + "0]"), "limit of 100,000 ops"),
    "other.pt2": (lambda: pt2({"graph_module": 1, "x": 2}), "damaged"),
    "huge.pt2": (huge_shape, "a tensor has the shape"),
    "empty.mlir": (lambda: "", "no func.func"),
    "bytecode.mlir": (lambda: b"ML\xefR\x01", "bytecode"),
    "cut.mlir": (lambda: stablehlo_layers(2)[:-30], "cut short"),
    "undefined.mlir": (lambda: stablehlo_layers(2).replace("tanh %h1", "tanh %q"), "reads '%q' before"),
    "dynamic.mlir": (lambda: stablehlo_layers(1).replace("<16x", "<?x"), "dynamic shapes"),
    "deep.mlir": (lambda: "func.func @f() {\n" * 10**4, "nested deeper"),
    "calls.mlir": (doubling_calls, "more ops than the limit"),
    "recursive.mlir": (lambda: doubling_calls().replace("call @f0", "call @main"), "call each other"),
    "trips.mlir": (lambda: stablehlo_loop(0, "LT", 2**60, 1), "2,147,483,648 trips"),
    "attributes.onnx": (empty_attributes, "more parts than the limit"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_graph_is_refused(opened, name):
    make, message = BAD[name]
    with pytest.raises(SandboxError, match=f"{name}.*{message}"):
        opened(name, make())
