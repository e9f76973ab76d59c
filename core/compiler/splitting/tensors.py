"""Tensor parallelism, and the sequence parallelism that goes with it.

Chips divide heads and feed-forward columns, and sum their terms after each half of a layer (Shoeybi et al.,
"Megatron-LM", 2019). With sequence parallelism they divide the tokens in between, so that each sum becomes
a reduce-scatter and a later all-gather (Korthikanti et al., 2022). Where a size does not divide evenly,
this is the busiest chip.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...workload.builder import ceil_div, part, with_tensors
from ...workload.ops import Attention, Block, Collective, CollectiveKind, Cut, Matmul, Op, Tensor, Vector
from ...workload.splits import Split
from .resizing import doing, portion, resized, scaled


def divide_tensors(blocks: Sequence[Block], split: Split) -> list[Block]:
    if split.tensor == 1:
        return list(blocks)
    divider = _Divider(split)
    divided = [divider.ops_of(block) for block in blocks]
    return [
        replace(block, ops=ops, held=tuple(map(divider.stored, block.held)))
        for block, ops in zip(blocks, divided, strict=True)
    ]


def cut_share(cut: Cut, size: int, chips: int) -> float:
    """The busiest chip's share of a size."""
    own = whole = 0
    for count, width in cut.pieces or ((size, 1),):
        own, whole = own + ceil_div(count, chips) * width, whole + count * width
    return own / whole


class _Divider:
    """Follows how each activation is divided, from the product that first divides it."""

    def __init__(self, split: Split) -> None:
        self.split, self.chips = split, split.tensor
        self.columns: dict[str, float] = {}  # activations divided by columns, and this chip's share
        self.rows: set[str] = set()  # those of which this chip has only its own tokens
        self.terms: set[str] = set()  # those of which it has one term of a sum
        self.gathered: set[str] = set()  # of `rows`, those that have a whole copy
        self.shares: dict[str, float] = {}  # of what main memory holds
        self.ops: list[Op] = []

    def stored(self, tensor: Tensor) -> Tensor:
        """What no op divides or repeats, such as a table of embeddings, is dealt out evenly."""
        return scaled(tensor, self.shares.get(tensor.name, 1 / self.chips))

    def ops_of(self, block: Block) -> tuple[Op, ...]:
        self.ops, self.gathered = [], set()
        for op in block.ops:
            summed = op.writes[0] if op.writes[0].name in block.sums else None
            if isinstance(op, Matmul):
                op = self._product(op)
            elif isinstance(op, Attention):
                op = self._attention(op)
            elif isinstance(op, Vector):
                op = self._routing(op) if op.routes else self._vector(op, looks_up=summed is not None)
            if summed:
                self._add_with_sum(op, summed)
            else:
                self.ops.append(op)
        return tuple(self.ops)

    def _wrote(
        self, outs: Iterable[Tensor], columns: float = 1.0, rows: bool = False, term: bool = False
    ) -> None:
        for tensor in outs:
            name = tensor.name
            self.columns[name] = columns
            self.gathered.discard(name)
            (self.rows.add if rows else self.rows.discard)(name)
            (self.terms.add if term else self.terms.discard)(name)

    def _own(self, tensor: Tensor, share: float) -> Tensor:
        if tensor.role != "activation":
            self.shares[tensor.name] = share
        return scaled(tensor, share)

    def _whole(self, tensor: Tensor) -> Tensor:
        """`tensor` with the tokens of every chip."""
        if tensor.name not in self.rows:
            return tensor
        whole = replace(tensor, name=f"{tensor.name}.whole")
        if tensor.name not in self.gathered:
            self.gathered.add(tensor.name)
            self._exchange(tensor.name, "all_gather", scaled(tensor, 1 / self.chips), whole)
        return whole

    def _exchange(self, name: str, kind: CollectiveKind, source: Tensor, out: Tensor) -> None:
        self.ops.append(Collective(f"{name}.{kind}", kind, source, out, self.chips, degree="tensor"))

    def _product(self, op: Matmul) -> Matmul:
        chips = self.split.expert_tensor if op.routing else self.chips
        if op.cut is None and op.a.name in self.rows:
            share = ceil_div(op.m, chips) / op.m
            a, b, out = scaled(op.a, share), self._own(op.b, 1.0), self._own(op.out, share)
            own = replace(op, a=a, b=b, out=out, m=portion(op.m, share))
            self._wrote(op.writes, rows=True)
            return doing(own, op.flops / chips)
        size = op.cut.size if op.cut else "n"
        share = cut_share(op.cut, getattr(op, size), chips) if op.cut else 1.0
        own = replace(
            op,
            a=self._own(self._whole(op.a), 1.0 if size == "n" else share),
            b=self._own(self._whole(op.b), share),
            out=self._own(op.out, 1.0 if size == "k" else share),
            n=portion(op.n, share) if size == "n" else op.n,
            k=portion(op.k, share) if size == "k" else op.k,
            batch=portion(op.batch, share) if size == "batch" else op.batch,
        )
        self._wrote(
            op.writes,
            1.0 if size == "k" else share,
            term=(size == "k" and chips > 1) or (op.a.name in self.terms and not op.cut),
        )
        return doing(own, op.flops / chips)

    def _attention(self, op: Attention) -> Attention:
        """With more chips than KV heads, several chips keep the same one."""
        kv_heads = ceil_div(op.kv_heads, self.chips)
        heads = ceil_div(ceil_div(op.heads, self.chips), kv_heads) * kv_heads
        share, kv_share = heads / op.heads, kv_heads / op.kv_heads
        own = replace(
            op,
            q=self._own(self._whole(op.q), share),
            kv=self._own(self._whole(op.kv), kv_share),
            new_kv=op.new_kv and scaled(self._whole(op.new_kv), kv_share),
            out=self._own(op.out, share),
            heads=heads,
            kv_heads=kv_heads,
        )
        self._wrote(op.writes, share)
        return doing(own, op.flops / self.chips)

    def _vector(self, op: Vector, looks_up: bool) -> Vector:
        """It is divided as its inputs are. One that `looks_up` rows finds some of them on each chip."""
        names = [tensor.name for tensor in op.reads if tensor.role == "activation"]
        term = not self.terms.isdisjoint(names)
        if looks_up and not names:
            self._wrote(op.writes, term=True)
            return op
        share = min((self.columns.get(name, 1.0) for name in names), default=1.0)
        caches = any(tensor.role == "state" for tensor in op.writes)
        if share == 1.0 and not (self.rows.isdisjoint(names) or term or caches):
            own_tokens = 1 / self.chips
            self._wrote(op.writes, rows=True)
            reads = [self._own(t, 1.0 if t.role == "weight" else own_tokens) for t in op.reads]
            return resized(op, reads, [self._own(tensor, own_tokens) for tensor in op.writes], own_tokens)
        reads = [
            self._own(self._whole(t), self.columns.get(t.name, 1.0) if t.role == "activation" else share)
            for t in op.reads
        ]
        self._wrote(op.writes, share, term=term)
        return resized(op, reads, [self._own(tensor, share) for tensor in op.writes], share)

    def _routing(self, op: Vector) -> Vector:
        """Dispatch or combine, which the expert pass has sized already."""
        if not self.split.sends_tokens:
            reads = tuple(map(self._whole, op.reads))
            self._wrote(op.writes, term=True)
            return replace(op, reads=reads)
        term = any(tensor.name in self.terms for tensor in op.reads)  # from a shared expert
        reads = tuple(scaled(t, 1 / self.chips) if t.name in self.rows else t for t in op.reads)
        self._wrote(op.writes, rows=not term, term=term)
        return replace(op, reads=reads)

    def _add_with_sum(self, op: Op, total: Tensor) -> None:
        """Adds `op`, and the exchange that makes `total` from what each chip has computed of it."""
        own_tokens, scatters = scaled(total, 1 / self.chips), self.split.sequence_parallel
        complete = total.name in self.rows  # each chip has the whole sum for its own tokens
        own = replace(own_tokens if complete else total, name=f"{op.name}.own")
        if complete and scatters:
            self.ops.append(with_tensors(op, lambda t: part(t, own.elements) if t.name == total.name else t))
            return
        self.ops.append(with_tensors(op, lambda tensor: own if tensor.name == total.name else tensor))
        kind: CollectiveKind = "all_gather" if complete else "reduce_scatter" if scatters else "all_reduce"
        self._exchange(op.name, kind, own, own_tokens if scatters else total)
        self._wrote([total], rows=scatters)
