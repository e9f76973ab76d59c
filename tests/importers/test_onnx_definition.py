"""ONNX's ops and ONNX Runtime's, against hand calculations from their definitions."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.graphs import assert_well_formed, ops_of, products
from support.onnx_models import model, node, saved

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.workload.ops import Attention, Matmul

STEP = 2 * 4 * 8 * 8  # FLOPs of one trip of the loops here


@pytest.fixture
def opened(tmp_path):
    def open_model(nodes, inputs, weights=None, constants=None, arrays=None, opset=23, **params):
        proto = model(nodes, inputs, weights, constants, opset)
        proto.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in (arrays or {}).items())
        work = load_workload(saved(proto, tmp_path / "net.onnx"), **params)
        assert_well_formed(work.graph())
        assert not [warning for warning in work.graph().warnings if "These ops" in warning]
        return work

    return open_model


def fused(kind, inputs, outputs="y", **attributes):
    return helper.make_node(kind, inputs.split(","), outputs.split(), domain="com.microsoft", **attributes)


def body(nodes, inputs, outputs):
    infos = (
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in s.split()]
        for s in (inputs, outputs)
    )
    return helper.make_graph(nodes, "body", *infos)


@pytest.mark.parametrize(
    ("q", "new", "past"), [(4, 9, 0), (9, 4, 0), (4, 4, 5), (6, 2, 3), (2, 6, 3), (1, 1, 7)]
)
def test_a_causal_mask_is_offset_only_by_the_past(opened, q, new, past):
    shapes = {"q": [1, 2, q, 8], "k": [1, 1, new, 8], "p": [1, 1, past, 8]}
    given = ["q", "k", "k", "", "p", "p"] if past else ["q", "k", "k"]
    work = opened([helper.make_node("Attention", given, ["y"], is_causal=1)], shapes)
    assert work.graph().flops == 2 * np.tril(np.ones((q, past + new)), past).sum() * 4 * 8


BAND = np.tril(np.triu(np.ones((40, 40), bool), -6))


@pytest.mark.parametrize(
    ("mask", "kept"),
    [
        (np.tril(np.ones((40, 40), bool)), 820),
        (BAND, BAND.sum()),
        (np.kron(np.eye(4), np.ones((10, 10))) > 0, 400),
    ],
    ids=["causal", "window", "chunks"],
)
def test_a_stored_mask_is_read(opened, mask, kept):
    nodes = [
        node("MatMul", "q k", "s"),
        node("Where", "m s low", "t"),
        node("Softmax", "t", "p"),
        node("MatMul", "p v", "y"),
    ]
    shapes = {"q": [1, 2, 40, 8], "k": [1, 2, 8, 40], "v": [1, 2, 40, 8]}
    work = opened(nodes, shapes, arrays={"m": mask, "low": np.float32(-1e4)})
    assert (len(ops_of(work)), work.graph().flops) == (1, 2 * kept * 4 * 8)


def test_scores_that_are_used_again_or_meet_weights_are_not_fused(opened):
    nodes = [node("MatMul", "x a", "s"), node("Softmax", "s", "p"), node("MatMul", "p b", "y")]
    assert not ops_of(opened(nodes, {"x": [4, 8]}, {"a": (8, 8), "b": (8, 8)}), Attention)
    shapes = dict.fromkeys("xab", (2, 8, 8))
    assert ops_of(opened(nodes, shapes), Attention)
    assert not ops_of(opened([*nodes, node("Concat", "y p", "z", axis=0)], shapes), Attention)


@pytest.mark.parametrize(
    ("equation", "shapes", "sizes"),
    [
        ("ij,jk,kl->il", [(64, 64), (64, 64), (64, 2)], [(64, 2, 64, 1)] * 2),  # right to left
        ("...ij,...jk", [(3, 5, 2, 4), (5, 4, 6)], [(6, 6, 4, 5)]),
        ("bij,jk->bk", [(3, 5, 4), (4, 6)], [(3, 6, 4, 1)]),  # i is summed first
        ("i,j->ij", [(3,), (4,)], []),
    ],
)
def test_einsum(opened, equation, shapes, sizes):
    inputs = dict(zip("abc", shapes, strict=False))
    found = products(
        opened([node("Einsum", " ".join(inputs), "y", equation=equation)], inputs, {"unused": (2, 2)})
    )
    assert found == sizes


def loop(test, most="n"):
    inner = body([node("MatMul", "h w", "next"), *test], "i go h", "more next next")
    return [
        helper.make_node("Loop", [most, "yes", "x"], ["y", "all"], body=inner),
        node("MatMul", "all w", "z"),
    ]


@pytest.mark.parametrize(
    ("test", "most", "trips"),
    [
        ([node("Identity", "go", "more")], 12, 12),
        ([node("Add", "i one", "j"), node("Less", "j five", "more")], 2**63 - 1, 5),
        ([node("Add", "i one", "j"), node("Less", "j five", "more")], 3, 3),
        ([node("ReduceSum", "next", "sum"), node("Less", "sum sum", "more")], 9, 9),
    ],
)
def test_a_loop_and_its_stacked_results(opened, test, most, trips):
    work = opened(
        loop(test), {"x": [4, 8]}, {"w": (8, 8)}, {"n": most, "one": 1, "five": 5}, {"yes": np.array(True)}
    )
    assert (work.graph().flops, work.graph().weight_bytes) == (2 * trips * STEP, 256)


def test_an_endless_loop_is_refused(opened):
    with pytest.raises(SandboxError, match="trips in all"):
        opened(
            loop([node("Identity", "go", "more")]),
            {"x": [4, 8]},
            {"w": (8, 8)},
            {"n": 2**50},
            {"yes": np.array(True)},
        )


def test_a_scan_over_stacked_weights(opened):
    inner = body([node("MatMul", "h layer", "next")], "h layer", "next")
    nodes = [node("Scan", "x w", "y", body=inner, num_scan_inputs=1, scan_input_axes=[1])]
    graph = opened(nodes, {"x": [4, 8]}, {"w": (8, 6, 8)}).graph()
    assert (graph.flops, graph.weight_bytes, graph.blocks[-1].repeat) == (6 * STEP, 6 * 256, 6)


def test_the_costlier_branch_is_taken_and_named(opened):
    small, large = (body([node("MatMul", f"x {w}", f"by_{w}")], "", f"by_{w}") for w in "vw")
    nodes = [
        node("Cast", "c", "flag", to=TensorProto.BOOL),
        node("If", "flag", "y", then_branch=small, else_branch=large),
    ]
    graph = opened(nodes, {"x": [4, 8], "c": []}, {"v": (8, 2), "w": (8, 8)}).graph()
    assert (graph.flops, graph.weight_bytes) == (STEP, 320) and "most work" in graph.warnings[0]


def test_a_product_is_narrow_only_if_both_operands_are(opened):
    arrays = {"s": np.float32(1), "z": np.uint8(0), "w": np.zeros((8, 8), np.int8)}
    nodes = [
        node("DequantizeLinear", "w s", "wd"),
        node("MatMul", "x wd", "h"),
        node("QuantizeLinear", "h s z", "q"),
    ]
    nodes += [node("DequantizeLinear", "q s z", "d"), node("Flatten", "d", "f"), node("Gemm", "f wd", "y")]
    work = opened(nodes, {"x": [4, 8]}, arrays=arrays)
    assert [(op.a.dtype, op.b.dtype) for op in ops_of(work, Matmul)] == [("fp32", "int8"), ("int8", "int8")]


@pytest.mark.parametrize(
    ("op", "inputs", "macs"),
    [
        (fused("MultiHeadAttention", "q,k,v", num_heads=2),
         {"q": [3, 5, 16], "k": [3, 7, 16], "v": [3, 7, 8]}, 3 * 35 * 24),
        (fused("MultiHeadAttention", "q", num_heads=2, unidirectional=1),
         {"q": [3, 5, 2, 3, 8]}, 3 * 15 * 32),
        (fused("GroupQueryAttention", "q,,,p,p", num_heads=4, kv_num_heads=2, local_window_size=6),
         {"q": [1, 2, 64], "p": [1, 2, 9, 8]}, 2 * 6 * 64),
        (fused("Attention", "x,w,,,p", "y present", num_heads=2, unidirectional=1),
         {"x": [1, 2, 16], "w": [16, 48], "p": [2, 1, 2, 4, 8]}, 2 * 16 * 48 + 11 * 32),
        (fused("FusedMatMul", "a,b", transA=1), {"a": [3, 4, 5], "b": [4, 6]}, 3 * 5 * 4 * 6),
        (fused("FusedGemm", "a,b", transB=1, activation="Relu"), {"a": [5, 4], "b": [6, 4]}, 120),
        (fused("FusedConv", "x,w", strides=[2, 2], pads=[1, 1, 1, 1], activation="Relu"),
         {"x": [1, 3, 8, 8], "w": [4, 3, 3, 3]}, 16 * 4 * 27),
        (fused("MoE", "x,r,a,,b,,c", k=2),
         {"x": [6, 8], "r": [6, 4], "a": [4, 16, 8], "b": [4, 8, 16], "c": [4, 16, 8]},
         6 * 2 * 3 * 8 * 16),
    ],
    ids=lambda each: getattr(each, "op_type", ""),
)  # fmt: skip
def test_onnx_runtimes_fused_ops(opened, op, inputs, macs):
    assert opened([op], inputs).graph().flops == 2 * macs


def test_packed_weights_keep_their_bytes_and_can_be_widened(opened):
    arrays = {"w": np.zeros((8, 2, 8), np.uint8), "s": np.zeros(16, np.float16), "z": np.zeros(8, np.uint8)}
    work = opened(
        [fused("MatMulNBits", "x,w,s,z", K=32, N=8, bits=4, block_size=16)], {"x": [4, 32]}, arrays=arrays
    )
    assert work.graph().weight_bytes == ops_of(work)[0].b.size_bytes == 128 + 32 + 8
    assert work.with_params(weight_dtype="bf16").graph().weight_bytes == 2 * 32 * 8
