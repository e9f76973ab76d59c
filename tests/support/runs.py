"""Short ways to run a preset and read its result."""

from chipsandbox.core import load_chip, load_workload, simulate


def chip(name, **values):
    """`vmem__capacity` stands for the path `vmem.capacity`."""
    return load_chip(name).with_values({key.replace("__", "."): value for key, value in values.items()})


def run(design, workload, rotate=None, exact=False, **params):
    design = load_chip(design) if isinstance(design, str) else design
    return simulate(design, load_workload(workload, **params), rotate=rotate, exact=exact)


def gemm(design, m, n, k, **more):
    return run(design, "gemm", m=m, n=n, k=k, **more)


def share(result, *causes):
    """The share of the time lost to causes that begin so."""
    return sum(lost for cause, lost in result.losses.items() if cause.startswith(causes)) / result.time_s


def worst(result):
    return max(result.losses, key=result.losses.get)


def traffic(result, part=None):
    """Of a part, or of main memory."""
    if part is None:
        return result.memory_traffic_bytes
    return result.parts[part].read_bytes + result.parts[part].write_bytes


def tiling(result):
    return max(result.ops, key=lambda op: op.time_s * op.repeat).tiling
