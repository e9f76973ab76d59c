"""Checks and shortcuts for workload graphs."""

from chipsandbox.core.compiler.splitting.share import share_of
from chipsandbox.core.formats.software import software_of
from chipsandbox.core.workload.ops import Gather, Matmul


def share(workload):
    """The busiest chip's part of a model."""
    return share_of(workload, workload.given_split(), software_of(workload))


def ops_of(workload, kind=object):
    return [op for block in workload.graph().blocks for op in block.ops if isinstance(op, kind)]


def op_named(workload, name):
    (op,) = [op for op in ops_of(workload) if op.name == name]
    return op


def products(workload):
    return [(op.m, op.n, op.k, op.batch) for op in ops_of(workload, Matmul)]


def assert_well_formed(graph):
    """What the compiler relies on: unique names, nothing read before it is written, and a result."""
    ops = [op for block in graph.blocks for op in block.ops]
    assert len({op.name for op in ops}) == len(ops)
    written, roles = set(), {}
    for op in ops:
        for tensor in op.reads:
            assert tensor.role not in ("activation", "output") or tensor.name in written, (op.name, tensor)
        for tensor in op.writes:
            assert tensor.role not in ("weight", "input"), (op.name, tensor)
            written.add(tensor.name)
        for tensor in op.reads + op.writes:
            assert tensor.elements > 0
            assert roles.setdefault(tensor.name, tensor.role) == tensor.role, (op.name, tensor)
    assert isinstance(ops[-1], Gather) or {"output", "state"} & set(roles.values())
    assert graph.footprint_bytes > 0
