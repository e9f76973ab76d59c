"""A small file for each importer, written into the current folder."""

import json
import zipfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from ..core import load_workload

_M, _N, _K = 128, 64, 256
_GEMM_FLOPS = 2 * _M * _N * _K
_GPT2 = {"n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 50257, "n_positions": 1024}
_ARRAY = """[architecture_presets]
ArrayHeight: 16
ArrayWidth: 16
IfmapSramSzkB: 64
FilterSramSzkB: 64
OfmapSramSzkB: 64
Dataflow: ws
"""
_A, _B, _OUT = (f"tensor<{rows}x{cols}xbf16>" for rows, cols in ((_M, _K), (_K, _N), (_M, _N)))
_STABLEHLO = f"""func.func @main(%a: {_A}, %b: {_B}) -> {_OUT} {{
  %y = stablehlo.dot %a, %b : ({_A}, {_B}) -> {_OUT}
  return %y : {_OUT}
}}
"""


def write_workloads() -> dict[Path, float]:
    """Each file with the FLOPs that it describes."""
    convolution = (
        "Layer name,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides\n"
        "conv,10,10,3,3,16,32,1\n"
    )
    ops = f'format = 1\n[[op]]\nkind = "matmul"\nm = {_M}\nn = {_N}\nk = {_K}\n'
    return {
        _write("ops.toml", ops): _GEMM_FLOPS,
        _write("gemm.csv", f"Layer,M,N,K\nup,{_M},{_N},{_K}\n"): _GEMM_FLOPS,
        _write("conv.csv", convolution): 2 * 8 * 8 * 3 * 3 * 16 * 32,
        _write("config.json", json.dumps({"model_type": "gpt2", **_GPT2})): load_workload("gpt2")
        .graph()
        .flops,
        _write_onnx(): _GEMM_FLOPS,
        _write("model.mlir", _STABLEHLO): _GEMM_FLOPS,
        _write_torch_export(): _GEMM_FLOPS,
    }


def write_traces() -> list[Path]:
    np.save("rows.npy", np.arange(5000) * 7 % 1000)
    return [Path("rows.npy"), _write("rows.csv", "index\n5\n0\n77\n5\n")]


def write_array() -> Path:
    return _write("array.cfg", _ARRAY)


def write_measurements() -> Path:
    return _write("times.csv", f"m,n,k,time_us\n{_M},{_N},{_K},5\n")


def _write(name: str, text: str) -> Path:
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def _write_torch_export() -> Path:
    shapes = {"a": (_M, _K), "b": (_K, _N), "y": (_M, _N)}
    a, b, y = ({"as_tensor": {"name": name}} for name in shapes)
    given = [{"name": "self", "arg": a}, {"name": "mat2", "arg": b}]
    graph = {
        "inputs": [a, b],
        "outputs": [y],
        "nodes": [{"target": "torch.ops.aten.mm.default", "inputs": given, "outputs": [y]}],
        "tensor_values": {name: {"dtype": 13, "sizes": shape} for name, shape in shapes.items()},
    }
    signature = {"input_specs": [{"user_input": {"arg": each}} for each in (a, b)]}
    with zipfile.ZipFile("model.pt2", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "models/model.json", json.dumps({"graph_module": {"graph": graph, "signature": signature}})
        )
    return Path("model.pt2")


def _write_onnx() -> Path:
    """Its computed shape and its three operands need libraries that are loaded only on demand."""
    nodes = [
        helper.make_node("Concat", ["rows", "cols"], ["shape"], axis=0),
        helper.make_node("Reshape", ["x", "shape"], ["a"]),
        helper.make_node("Einsum", ["a", "w", "gain"], ["y"], equation="mk,kn,n->mn"),
    ]
    constants = {"rows": np.array([_M]), "cols": np.array([_K]), "w": np.zeros((_K, _N), np.float32)}
    constants["gain"] = np.zeros(_N, np.float32)
    graph = helper.make_graph(
        nodes,
        "sample",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [_M * _K])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "model.onnx")
    return Path("model.onnx")
