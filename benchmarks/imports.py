"""CPU time and memory to import long graphs, which should grow linearly.

    uv run python benchmarks/imports.py [OPS ...]

Each import runs in a new process. Memory is the growth of its peak resident size, so Linux only.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from chipsandbox.core import load_workload

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.exports import pt2, stablehlo_layers, torch_layers
from support.onnx_models import attention_layers

OP_LIST_MOST_OPS = 40_000  # more do not fit in a workload file


def op_list(ops: int) -> bytes:
    tables = (f'[[op]]\nkind = "matmul"\nm = {i + 1}\nn = 64\nk = 64\n' for i in range(ops))
    return ("format = 1\n" + "".join(tables)).encode()


MAKERS = {
    ".toml": op_list,
    ".csv": lambda ops: "".join(f"conv,56,56,3,3,{i + 1},64,1,\n" for i in range(ops)).encode(),
    ".onnx": lambda ops: attention_layers(ops // 13, width=8).SerializeToString(),
    ".pt2": lambda ops: pt2(torch_layers(ops // 2)),
    ".mlir": lambda ops: stablehlo_layers(ops // 2).encode(),
}


def peak_mib() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(short: Path, long: Path) -> tuple[float, float]:
    load_workload(short)  # imports the reader's libraries
    start_s, start_mib = time.process_time(), peak_mib()
    load_workload(long)
    return time.process_time() - start_s, peak_mib() - start_mib


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for suffix, make in MAKERS.items():
            short, long = Path(folder, f"short{suffix}"), Path(folder, f"long{suffix}")
            short.write_bytes(make(26))
            for ops in map(int, sys.argv[1:] or (10_000, 30_000, 100_000)):
                ops = min(ops, OP_LIST_MOST_OPS) if make is op_list else ops
                long.write_bytes(make(ops))
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    seconds, mib = pool.submit(measure, short, long).result()
                print(f"{suffix:6}{ops:8,} ops {seconds:6.2f} s {mib:6.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
