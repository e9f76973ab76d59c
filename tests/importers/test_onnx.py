"""ONNX import, against hand calculations and the models in the onnx package."""

import math
import pickle
from pathlib import Path

import onnx
import pytest
from onnx import helper
from support.graphs import assert_well_formed, ops_of, products
from support.onnx_models import assorted, attention_layers, model, node, saved, small_cnn

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.errors import Cancelled
from chipsandbox.core.formats.importers.onnx.skim import skim_model
from chipsandbox.core.workload.ops import Attention, Matmul

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))


@pytest.fixture
def opened(tmp_path):
    return lambda proto, **params: load_workload(saved(proto, tmp_path / "net.onnx"), **params)


def test_the_light_models_have_every_product_that_onnx_s_own_inference_finds():
    assert len(LIGHT) == 9
    for path in LIGHT:
        graph = onnx.shape_inference.infer_shapes(onnx.load(path), data_prop=True).graph
        shapes = {
            v.name: [d.dim_value for d in v.type.tensor_type.shape.dim]
            for v in [*graph.value_info, *graph.input, *graph.output]
        }
        layers = [n for n in graph.node if n.op_type in ("Conv", "Gemm")]
        # Each result is a sum over all the weights of its filter.
        macs = [
            math.prod(shapes[n.output[0]]) * math.prod(shapes[n.input[1]]) // shapes[n.output[0]][1]
            for n in layers
        ]
        workload = load_workload(path)
        assert [op.flops // 2 for op in ops_of(workload, Matmul)] == macs
        assert not workload.graph().warnings
        assert_well_formed(workload.graph())


def test_convolutions(opened):
    workload = opened(small_cnn(), batch=2)
    assert products(workload) == [(512, 8, 27, 1), (512, 1, 9, 8), (128, 16, 8, 1), (2, 10, 4, 1)]
    assert (workload.graph().parameter_count, workload.params["dtype"]) == (216 + 8 + 72 + 128 + 40, "fp32")
    assert ops_of(workload)[-1].out.role == "output"


def test_dynamic_dimensions_become_parameters_that_need_no_file(opened, tmp_path):
    workload = pickle.loads(pickle.dumps(opened(attention_layers(3))))
    (tmp_path / "net.onnx").unlink()
    resized = workload.with_params(batch=2, seq=10)
    assert products(resized) == [(20, 64, 64, 1)] * 3
    assert [(op.batch, op.q_len, op.heads, op.head_dim) for op in ops_of(resized, Attention)] == [
        (2, 10, 4, 16)
    ] * 3
    assert_well_formed(resized.graph())


def test_a_dimension_may_be_a_formula_of_others(opened):
    proto = model([node("MatMul", "a b", "y")], {"a": ["past", 4], "b": [4, "past + 1"]})
    assert products(opened(proto, past=6)) == [(6, 7, 4, 1)]


def test_recurrence_einsum_and_attention(opened):
    workload = opened(assorted())
    lstm, einsum, attention = 7 * 3 * 24 * (5 + 6), 7 * 3 * 6 * 8, 3 * 2 * 28 * (4 + 4)
    assert workload.graph().flops == 2 * (lstm + einsum + attention)
    assert len(ops_of(workload, Attention)) == 1 and not workload.graph().warnings
    assert_well_formed(workload.graph())


def test_broadcast_axes_join_the_side_that_has_them(opened):
    proto = model([node("MatMul", "a b", "y")], {"a": [5, 1, 2, 3, 4], "b": [7, 2, 4, 6]})
    assert products(opened(proto)) == [(15, 42, 4, 2)]


def test_weights_are_not_read(tmp_path):
    path = saved(attention_layers(width=512), tmp_path / "whole.onnx")
    assert skim_model(path, lambda fraction: None).ByteSize() < 2000 < 2**20 < path.stat().st_size
    split = saved(
        attention_layers(width=512), tmp_path / "split.onnx", save_as_external_data=True, location="data"
    )
    (tmp_path / "data").unlink()
    assert ops_of(load_workload(split)) == ops_of(load_workload(path))


def test_an_unknown_op_is_listed_and_the_layers_after_it_count(opened):
    nodes = [node("Wobble", "x", "h", domain="custom"), node("MatMul", "h w", "y")]
    workload = opened(model(nodes, {"x": [2, 3]}, {"w": (3, 4)}))
    assert products(workload) == [(2, 4, 3, 1)]
    assert "Wobble (1)" in workload.graph().warnings[0]


def test_a_layer_whose_shape_depends_on_the_data_is_listed(opened):
    nodes = [
        node("Relu", "x", "r"),
        node("NonZero", "r", "i"),
        node("Cast", "i", "f", to=1),
        node("MatMul", "w f", "y"),
    ]
    unknown, shapeless = opened(model(nodes, {"x": [2, 3]}, {"w": (4, 2)})).graph().warnings
    assert "NonZero (1)" in unknown and "MatMul (1)" in shapeless


def test_functions_branches_and_nodes_out_of_order(opened):
    result = helper.make_tensor_value_info("inner", onnx.TensorProto.FLOAT, None)
    taken, other = (helper.make_graph([node("MatMul", f"h {w}", "inner")], w, [], [result]) for w in "vw")
    nodes = [
        node("Cast", "one", "yes", to=onnx.TensorProto.BOOL),
        node("Relu", "g", "h"),
        node("Dense", "x w", "g", domain="local"),
    ]
    proto = model(nodes, {"x": [2, 3]}, {"w": (3, 3), "v": (3, 9)}, {"one": 1})
    proto.opset_import.append(helper.make_opsetid("local", 1))
    proto.functions.append(
        helper.make_function(
            "local", "Dense", ["a", "b"], ["c"], [node("MatMul", "a b", "c")], proto.opset_import[:1]
        )
    )
    proto.graph.node.append(node("If", "yes", "y", then_branch=taken, else_branch=other))
    assert products(opened(proto)) == [(2, 3, 3, 1), (2, 9, 3, 1)]
    proto.functions[0].node.append(node("Dense", "a b", "d", domain="local"))
    with pytest.raises(SandboxError, match="call each other"):
        opened(proto)


def test_import_can_be_cancelled(opened):
    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        opened(attention_layers(50, width=4), progress=cancel)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not an ONNX model"),
        (b"layer,m,n,k", "not an ONNX model"),
        (small_cnn().SerializeToString()[:-40], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["empty", "text", "cut", "pointer"],
)
def test_a_damaged_file_is_refused(tmp_path, data, message):
    (tmp_path / "bad.onnx").write_bytes(data)
    with pytest.raises(SandboxError, match=rf"bad\.onnx.*{message}"):
        load_workload(tmp_path / "bad.onnx")
