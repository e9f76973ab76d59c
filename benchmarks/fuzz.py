"""Feeds damaged files to each reader, and reports any that fails without a SandboxError or is slow.

    uv run python benchmarks/fuzz.py --minutes 10 [--only onnx] [--seed 1]

The minutes are for each reader. One file of each kind of fault is kept, and the exit status is 1 if there
are any. To fuzz another reader, add a row to READERS.
"""

import argparse
import io
import json
import math
import multiprocessing
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate, sweep
from chipsandbox.core.formats.measurements import read_measurements
from chipsandbox.core.teaching.checks import lesson_faults, play_shipped_lessons
from chipsandbox.core.teaching.lessons import read_lesson

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support import exports, onnx_models  # noqa: E402
from support.graphs import assert_well_formed  # noqa: E402

TABLES = "tests/importers/samples/tables"
SLOW_S = 2.0  # of CPU time
HUNG_S = 120.0  # long enough for the kernels to compile
NUMBERS = (0, -1, 1, 2, 3, 7, 64, 255, 2**16, 2**31 - 1, 2**31, 2**40, 2**63 - 1, -(2**63))
WORDS = (
    *(str(number).encode() for number in (*NUMBERS, 0.5, 1e-320, 1e308)),
    *b'nan inf NaN 1e999 true null [] {} [[1]] {a=1} 1979-05-27 "" \' " , ; = # \\ \0 \xff \xc2\xb2'.split(),
    *(b"", b"\n", b"9" * 5000, b"0x" + b"f" * 5000, b"[0x" + b"f" * 5000 + b"]", b"[" * 2000, b" " * 20_000),
    *(b'"\\ud800"', b'"\\u0000"', b'"1 / 0"', b'"auto"', b'"' + b"x" * 20_000 + b'"'),
)
TOKEN = re.compile(rb'"[^"\n]{0,200}"|[\w.+-]+')


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice((0, 1, 1, 1, 4, 50))
    return rng.choice(
        (
            data[:start] + rng.randbytes(end - start) + data[end:],
            data[:start] + rng.choice(WORDS) + data[end:],
            data[:start] + data[start:end] * rng.choice((0, 2, 1000)) + data[end:],
            data[:start],
        )
    )


def mutate_text(data: bytes, rng: random.Random) -> bytes:
    tokens, lines, draw = list(TOKEN.finditer(data)), data.split(b"\n"), rng.random()
    if draw < 0.15 or not tokens:
        return mutate_bytes(data, rng)
    if draw < 0.35:
        lines[rng.randrange(len(lines))] = rng.choice((b"", rng.choice(lines)))
        return b"\n".join(lines)
    # Values are likelier than keys to get past the parser.
    token = rng.choice([t for t in tokens if b"=" not in data[t.end() : t.end() + 2]] or tokens)
    word = rng.choice(WORDS) if draw < 0.8 else rng.choice(tokens)[0]
    return data[: token.start()] + word + data[token.end() :]


def mutate_onnx(data: bytes, rng: random.Random) -> bytes:
    try:
        model = onnx.ModelProto.FromString(data)
        graph = model.graph
        graph = rng.choice([graph, *(a.g for node in graph.node for a in node.attribute if a.g.node)])
        node, other = rng.choice(graph.node), rng.choice(graph.node)
        tensor = rng.choice(graph.initializer or [onnx.TensorProto()])
        match rng.randrange(10):
            case 0:
                node.op_type = rng.choice(SCHEMAS).name
            case 1:
                node.input[rng.randrange(len(node.input))] = rng.choice(("", tensor.name, *other.output))
            case 2:
                del rng.choice((node.input, node.output, node.attribute, tensor.dims))[-1:]
            case 3:
                tensor.dims[rng.randrange(len(tensor.dims))] = rng.choice(NUMBERS)
            case 4:
                rng.choice(rng.choice(graph.input).type.tensor_type.shape.dim).dim_value = rng.choice(NUMBERS)
            case 5:
                known = () if node.domain else onnx.defs.get_schema(node.op_type).attributes
                name = rng.choice([*known, *(attribute.name for attribute in node.attribute)])
                numbers = rng.choices(NUMBERS, k=rng.randint(1, 4))
                kept = [attribute for attribute in node.attribute if attribute.name != name]
                del node.attribute[:]
                node.attribute.extend(
                    [*kept, onnx.helper.make_attribute(name, rng.choice((numbers, numbers[0])))]
                )
            case 6:
                numbers = rng.choices(NUMBERS, k=rng.randrange(5))
                tensor.CopyFrom(onnx.numpy_helper.from_array(np.array(numbers, np.int64), tensor.name))
            case 7:
                model.opset_import[0].version, tensor.data_type = rng.randrange(30), rng.randrange(30)
            case 8:
                node.input.append(rng.choice((tensor.name, *other.output)))
            case _:
                return mutate_bytes(data, rng)
        return model.SerializeToString()
    except Exception:  # an earlier mutation left nothing for this one to change
        return mutate_bytes(data, rng)


def mutate_torch(data: bytes, rng: random.Random) -> bytes:
    """Mostly changes one value in the graph, since damage to the zip stops at its checksum."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = max(members, key=lambda name: (name.endswith(".json"), rng.random() * len(members[name])))
        tree = json.loads(members[name])
    except Exception:  # an earlier mutation left nothing for this one to change
        return mutate_bytes(data, rng)
    places, pending = [], [tree]
    while pending:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list) and key != "metadata":
                pending.append(holder[key])
    if rng.random() < 0.1 or not places:
        return mutate_bytes(data, rng)
    holder, key = rng.choice(places)
    alike = [each[at] for each, at in places if at == key and not isinstance(each[at], dict | list)]
    holder[key] = rng.choice(rng.choice((NUMBERS, alike or NUMBERS, alike or (None, [], {}, "", 0.5))))
    return exports.zipped(members | {name: json.dumps(tree)})


SCHEMAS = sorted(onnx.defs.get_all_schemas(), key=lambda schema: schema.name)


def files(*patterns: str) -> Callable[[], Iterable[bytes]]:
    return lambda: [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def onnx_samples() -> Iterable[bytes]:
    for make in (onnx_models.small_cnn, onnx_models.assorted, lambda: onnx_models.attention_layers(2, 8)):
        yield make().SerializeToString()
    yield from files("tests/importers/samples/field/onnx/*")()


def npy_samples() -> Iterable[bytes]:
    for array in (np.arange(12), np.ones((3, 4), np.float32)):
        stream = io.BytesIO()
        np.save(stream, array)
        yield stream.getvalue()


def read_workload(path: Path) -> None:
    assert_well_formed(load_workload(path).graph())


def simulate_workload(path: Path) -> None:
    """Sizes that a reader lets through must not overflow the engine."""
    workload = load_workload(path)
    for chip in ("tpu-v4", "h100"):
        result = simulate(load_chip(chip), workload)
        assert 0 < result.time_s < math.inf and 0 < result.energy_j < math.inf
        assert result.flops <= 1.001 * result.peak_flops_per_s * result.time_s


def simulated_samples() -> Iterable[bytes]:
    simulate_workload(ROOT / "tests/importers/samples/ops.toml")  # loads the kernels before anything is timed
    return files("presets/workloads/*.toml", *["tests/importers/samples/*.toml"] * 8)()


def read_trace(path: Path) -> None:
    load_workload("embedding", trace=path)


def play_lesson(path: Path) -> None:
    lesson_faults(read_lesson(path))


def lesson_samples() -> Iterable[bytes]:
    play_shipped_lessons()  # loads the kernels before anything is timed
    return files("presets/lessons/[0-9]*.toml")()


def resume_sweep(path: Path) -> None:
    copy = path.with_name("resumed.csv")  # resuming rewrites the file, and a fault must keep the original
    copy.write_bytes(path.read_bytes())
    small_sweep(copy)


def small_sweep(out: Path) -> None:
    sweep(load_chip("starter"), load_workload("gemm"), {"cores": "1..3", "mxu.rows": "32,64"}, out=out)


def sweep_samples() -> Iterable[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        small_sweep(path := Path(folder) / "sweep.csv")
        return [path.read_bytes()]


def measurement_samples() -> Iterable[bytes]:
    tables = files("benchmarks/accuracy/data/*.csv", f"{TABLES}/measured.csv")()
    return [b"\n".join(table.split(b"\n")[:6]) for table in tables]


class Reader(NamedTuple):
    suffix: str
    read: Callable[[Path], Any]
    samples: Callable[[], Iterable[bytes]]
    mutate: Callable[[bytes, random.Random], bytes] = mutate_text


READERS = {
    "design": Reader(".toml", load_chip, files("presets/chips/**/*.toml")),
    "workload": Reader(
        ".toml", read_workload, files("presets/workloads/*.toml", "tests/importers/samples/*.toml")
    ),
    "op-list": Reader(".toml", read_workload, files("tests/importers/samples/ops.toml")),
    "simulated": Reader(".toml", simulate_workload, simulated_samples),
    "hugging-face": Reader(".json", read_workload, files("tests/importers/**/config.json")),
    "onnx": Reader(".onnx", read_workload, onnx_samples, mutate_onnx),
    "torch": Reader(".pt2", read_workload, files("tests/importers/samples/**/*.pt2"), mutate_torch),
    "stablehlo": Reader(".mlir", read_workload, files("tests/importers/samples/**/*.mlir")),
    "topology": Reader(".csv", read_workload, files("tests/importers/samples/[cg]*.csv", f"{TABLES}/*.csv")),
    "scalesim-config": Reader(".cfg", load_chip, files("tests/importers/samples/*.cfg")),
    "text-trace": Reader(".csv", read_trace, files("tests/importers/samples/**/trace*")),
    "lesson": Reader(".toml", play_lesson, lesson_samples),
    "measurements": Reader(".csv", lambda path: read_measurements(path, None), measurement_samples),
    "sweep": Reader(".csv", resume_sweep, sweep_samples),
    "npy-trace": Reader(".npy", read_trace, npy_samples, mutate_bytes),
}


def outcome(reader: Reader, path: Path) -> str:
    start = time.process_time()
    try:
        reader.read(path)
        result = "read"
    except SandboxError as error:
        result = "refused" if len(str(error)) < 2000 else "fault: a very long message"
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = next(
            frame
            for frame in reversed(frames)
            if "site-packages" not in frame.filename and str(ROOT) in frame.filename
        )
        result = f"fault: {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return "fault: slow" if time.process_time() - start > SLOW_S else result


def work(name: str, path: Path, seed: str, parent: Connection) -> None:
    """Runs in a process of its own, so that a crash or a hang in native code is a finding too."""
    warnings.simplefilter("error", RuntimeWarning)
    reader, rng = READERS[name], random.Random(seed)
    samples = list(reader.samples())
    while parent.recv():
        data = rng.choice(samples)
        for _ in range(rng.choice((1, 1, 2, 3, 6))):
            data = reader.mutate(data, rng)
        path.write_bytes(data)
        parent.send(outcome(reader, path))


def fuzz(name: str, minutes: float, seed: int, folder: Path) -> Counter[str]:
    path, counts = folder / f"{name}{READERS[name].suffix}", Counter[str]()
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        pipe, far_end = multiprocessing.Pipe()
        worker = multiprocessing.Process(target=work, args=(name, path, f"{seed} {counts.total()}", far_end))
        worker.start()
        far_end.close()
        result = ""
        while time.monotonic() < deadline and result not in ("fault: hang", "fault: crash"):
            try:
                pipe.send(True)
                result = pipe.recv() if pipe.poll(HUNG_S) else "fault: hang"
            except (EOFError, OSError):
                result = "fault: crash"
            if result.startswith("fault") and result not in counts:
                kept = shutil.copy(path, path.with_stem(f"{name}-{counts.total()}"))
                print(f"{name}: {result}; kept as {kept}")
            counts[result] += 1
        worker.kill()
        worker.join()
    path.unlink(missing_ok=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=1.0, help="for each reader")
    parser.add_argument("--only", choices=READERS, action="append", help="may be given several times")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder, faults = Path(tempfile.mkdtemp(prefix="chipsandbox-fuzz-")), 0
    for name in options.only or READERS:
        counts = fuzz(name, options.minutes, options.seed, folder)
        found = counts.total() - counts["read"] - counts["refused"]
        print(f"{name}: {counts['read']:,} read, {counts['refused']:,} refused, {found:,} faults", flush=True)
        faults += found
    if not faults:
        shutil.rmtree(folder)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
