"""A small file for each importer, written into the current folder."""

import json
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


def _write_onnx() -> Path:
    """The product's shape is computed in the graph, which takes onnx's lazily loaded evaluator."""
    nodes = [
        helper.make_node("Concat", ["rows", "cols"], ["shape"], axis=0),
        helper.make_node("Reshape", ["x", "shape"], ["a"]),
        helper.make_node("MatMul", ["a", "w"], ["y"]),
    ]
    constants = {"rows": np.array([_M]), "cols": np.array([_K]), "w": np.zeros((_K, _N), np.float32)}
    graph = helper.make_graph(
        nodes,
        "sample",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [_M * _K])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "model.onnx")
    return Path("model.onnx")
