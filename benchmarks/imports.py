"""CPU time and memory to import long graphs, which should grow linearly.

uv run python benchmarks/imports.py
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from chipsandbox.core import load_workload

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.onnx_models import attention_layers


def op_list(ops: int) -> bytes:
    tables = (f'[[op]]\nkind = "matmul"\nm = {i + 1}\nn = 64\nk = 64\n' for i in range(ops))
    return ("format = 1\n" + "".join(tables)).encode()


def topology(ops: int) -> bytes:
    return "".join(f"conv,56,56,3,3,{i + 1},64,1,\n" for i in range(ops)).encode()


def onnx_graph(ops: int) -> bytes:
    return attention_layers(ops // 13, width=8).SerializeToString()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for suffix, make in ((".toml", op_list), (".csv", topology), (".onnx", onnx_graph)):
            path = Path(folder, f"long{suffix}")
            path.write_bytes(make(13))
            load_workload(path)  # imports the reader's libraries
            for ops in (2_500, 10_000, 40_000):
                path.write_bytes(make(ops))
                start = time.process_time()
                load_workload(path)
                seconds = time.process_time() - start
                tracemalloc.start()
                load_workload(path)
                peak_bytes = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                print(
                    f"{suffix:6}{ops:7,} ops {seconds:6.2f} s {peak_bytes / 2**20:6.1f} MiB of Python objects"
                )


if __name__ == "__main__":
    main()
