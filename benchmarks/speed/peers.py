"""Times ZigZag and SCALE-Sim, each in an environment of its own, which uv makes on first use.

Run as a script inside such an environment, this file does one peer's run and prints its CPU seconds.
"""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PACKAGES = {"zigzag": ("zigzag-dse",), "scalesim": ("scalesim", "numpy<2.4")}
SIDE = 128
# Each of ResNet-18's products as m, n, k, with its convolutions unrolled.
RESNET18 = [(12544, 64, 147), *[(3136, 64, 576)] * 4, (1, 1000, 512)]
for pixels, width in ((784, 128), (196, 256), (49, 512)):
    RESNET18 += [
        (pixels, width, 9 * width // 2),
        (pixels, width, width // 2),
        *[(pixels, width, 9 * width)] * 3,
    ]

SCALESIM_CONFIG = f"""
[general]
run_name = peer
[architecture_presets]
ArrayHeight: {SIDE}
ArrayWidth: {SIDE}
IfmapSramSzkB: 1024
FilterSramSzkB: 1024
OfmapSramSzkB: 1024
IfmapOffset: 0
FilterOffset: 10000000
OfmapOffset: 20000000
Dataflow: ws
Bandwidth: 10
ReadRequestBuffer: 512
WriteRequestBuffer: 512
[layout]
IfmapCustomLayout: False
IfmapSRAMBankBandwidth: 10
IfmapSRAMBankNum: 10
IfmapSRAMBankPort: 2
FilterCustomLayout: False
FilterSRAMBankBandwidth: 10
FilterSRAMBankNum: 10
FilterSRAMBankPort: 2
[sparsity]
SparsitySupport: false
SparseRep: ellpack_block
OptimizedMapping: false
BlockSize: 8
RandomNumberGeneratorSeed: 40
[run_presets]
InterfaceBandwidth: CALC
UseRamulatorTrace: False
"""


def peer_seconds(peer: str, work: str) -> float:
    """`work` is "gemm" or "resnet18". Imports and start-up are not counted."""
    needs = [f"--with={package}" for package in PACKAGES[peer]]
    command = ["uv", "run", "--quiet", "--no-project", "--isolated", *needs, "python", __file__, peer, work]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{peer} failed:\n{done.stderr[-2000:]}")
    return float(done.stdout.split()[-1])


def _zigzag(work: str) -> float:
    """Its own TPU-like chip and mapping, with the array widened."""
    import zigzag
    from onnx import TensorProto, helper, save
    from zigzag.api import get_hardware_performance_zigzag

    inputs = Path(zigzag.__file__).parent / "inputs"
    hardware, mapping = ((inputs / kind / "tpu_like.yaml").read_text() for kind in ("hardware", "mapping"))
    Path("hardware.yaml").write_text(hardware.replace("[32, 32]", f"[{SIDE}, {SIDE}]"))
    Path("mapping.yaml").write_text(mapping.replace(", 32", f", {SIDE}"))
    model = inputs / "workload" / "resnet18.onnx"
    if work == "gemm":
        a, b, c = (helper.make_tensor_value_info(name, TensorProto.FLOAT, (1024, 1024)) for name in "abc")
        graph = helper.make_graph(
            [helper.make_node("Gemm", ["a", "b"], ["c"], name="gemm")], "gemm", [a, b], [c]
        )
        save(helper.make_model(graph), model := Path("gemm.onnx"))
    started_s = time.process_time()
    get_hardware_performance_zigzag(str(model), "hardware.yaml", "mapping.yaml", loma_show_progress_bar=False)
    return time.process_time() - started_s


def _scalesim(work: str) -> float:
    from scalesim.scale_sim import scalesim

    layers = [(1024, 1024, 1024)] if work == "gemm" else RESNET18
    rows = "".join(f"layer{index},{m},{n},{k},\n" for index, (m, n, k) in enumerate(layers))
    Path("topology.csv").write_text("Layer,M,N,K,\n" + rows)
    Path("layout.csv").write_text("Layer,\n")
    Path("peer.cfg").write_text(SCALESIM_CONFIG)
    started_s = time.process_time()
    files = {"config": "peer.cfg", "topology": "topology.csv", "layout": "layout.csv"}
    scalesim(save_disk_space=True, verbose=False, input_type_gemm=True, **files).run_scale(top_path="out")
    return time.process_time() - started_s


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        seconds = {"zigzag": _zigzag, "scalesim": _scalesim}[sys.argv[1]](sys.argv[2])
    print(seconds)
