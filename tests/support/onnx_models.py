"""Small ONNX models, built in memory."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def node(kind, inputs, outputs, **attributes):
    return helper.make_node(kind, inputs.split(), outputs.split(), **attributes)


def model(nodes, inputs, weights=None, constants=None, opset=17):
    """`inputs` and `weights` map names to shapes, and `constants` to whole numbers."""
    tensors = [numpy_helper.from_array(np.zeros(s, np.float32), name) for name, s in (weights or {}).items()]
    tensors += [numpy_helper.from_array(np.array(v, np.int64), name) for name, v in (constants or {}).items()]
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        tensors,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def attention_layers(layers=1, width=64):
    """Four-headed attention as exporters write it: 13 nodes a layer, with shapes computed in the graph."""
    nodes, weights = [], {}
    for i in range(layers):
        weights[f"w{i}"] = (width, width)
        nodes += [
            node("MatMul", f"x{i} w{i}", f"q{i}"),
            node("Shape", f"q{i}", f"shape{i}"),
            node("Gather", f"shape{i} leading", f"lead{i}"),
            node("Concat", f"lead{i} heads", f"split{i}", axis=0),
            node("Reshape", f"q{i} split{i}", f"r{i}"),
            node("Transpose", f"r{i}", f"h{i}", perm=[0, 2, 1, 3]),
            node("Transpose", f"r{i}", f"t{i}", perm=[0, 2, 3, 1]),
            node("MatMul", f"h{i} t{i}", f"s{i}"),
            node("Softmax", f"s{i}", f"p{i}"),
            node("MatMul", f"p{i} h{i}", f"o{i}"),
            node("Transpose", f"o{i}", f"u{i}", perm=[0, 2, 1, 3]),
            node("Reshape", f"u{i} shape{i}", f"v{i}"),
            node("Add", f"v{i} x{i}", f"x{i + 1}"),
        ]
    return model(nodes, {"x0": ["batch", "seq", width]}, weights, {"leading": [0, 1], "heads": [4, -1]})


def small_cnn():
    nodes = [
        node("Conv", "x w1 b1", "c1", strides=[2, 2], pads=[1, 1, 1, 1]),
        node("Relu", "c1", "r1"),
        node("Conv", "r1 w2", "c2", group=8, pads=[1, 1, 1, 1]),
        node("MaxPool", "c2", "p", kernel_shape=[2, 2], strides=[2, 2]),
        node("ConvTranspose", "p w3", "up", strides=[2, 2]),
        node("GlobalAveragePool", "up", "g"),
        node("Flatten", "g", "f"),
        node("Gemm", "f w4", "y", transB=1),
    ]
    weights = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (8, 4, 2, 2), "w4": (10, 4)}
    return model(nodes, {"x": [None, 3, 32, 32]}, weights)


def assorted():
    nodes = [
        node("LSTM", "x w r", "all", hidden_size=6),
        node("Squeeze", "all one", "h"),
        node("Einsum", "h e", "mixed", equation="sbh,hk->bsk"),
        node("Attention", "mixed mixed mixed", "a", q_num_heads=2, kv_num_heads=2, is_causal=1),
        node("Split", "a", "left right", axis=2, num_outputs=2),
        node("Mul", "left right", "gated"),
        node("ReduceMean", "gated one", "y"),
    ]
    weights = {"w": (1, 24, 5), "r": (1, 24, 6), "e": (6, 8)}
    return model(nodes, {"x": [7, 3, 5]}, weights, {"one": [1]}, opset=23)


def saved(proto, path, **options):
    onnx.save(proto, path, **options)
    return path
