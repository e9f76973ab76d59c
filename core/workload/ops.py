"""What a workload asks of a chip: tensors, the ops that read and write them, and repeated blocks.

None of these is changed once it is in a graph, since graphs share them: `replace` gives an edited copy. They
are not frozen only because a run makes hundreds, and a frozen dataclass takes several times as long to make.
What every pass asks of them (bytes, reads, writes and FLOPs) is worked out once, as they are made.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from ..dtypes import ELEMENT_BYTES, DType

# weight:     read-only, and each repeat of a block has its own.
# state:      read and written in place (KV cache, optimizer moments, activations saved for the backward
#             pass); each repeat of a block has its own.
# input:      arrives in main memory.
# output:     must end in main memory.
# activation: passes between ops, wherever the compiler puts it; the repeats of a block share it.
Role = Literal["weight", "state", "input", "output", "activation"]


@dataclass(slots=True, unsafe_hash=True)
class Tensor:
    """Ops that name the same tensor share its data. `elements` counts those that the op touches."""

    name: str
    elements: int
    dtype: DType
    role: Role = "activation"
    scale_bytes: float = 0.0  # of block scales and zero points, for each element
    sparse: bool = False  # 2:4: half of the values are stored, each with two bits that say which it is
    scale_block: int = 0  # elements along a product's k that share a scale; 0 if a whole row does
    element_bytes: float = field(init=False, repr=False, compare=False)
    size_bytes: float = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        value_bytes = ELEMENT_BYTES[self.dtype]
        self.element_bytes = ((value_bytes + 0.25) / 2 if self.sparse else value_bytes) + self.scale_bytes
        self.size_bytes = self.elements * self.element_bytes


class Cut(NamedTuple):
    """The size of a product that tensor-parallel chips divide among them.

    `pieces` lists what the size is made of, as pairs of a count and a width: a piece, such as a head, stays
    on one chip. Without it the size divides anywhere.
    """

    size: Literal["n", "k", "batch"]
    pieces: tuple[tuple[int, int], ...] = ()


class Routing(NamedTuple):
    """Each of `tokens` visits `top_k` of a layer's `experts`."""

    experts: int
    top_k: int
    tokens: int


@dataclass(slots=True)
class _Derived:
    """What follows from an op's own fields."""

    reads: tuple[Tensor, ...] = field(init=False, repr=False, compare=False)
    writes: tuple[Tensor, ...] = field(init=False, repr=False, compare=False)
    flops: int = field(init=False, repr=False, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Matmul(_Derived):
    """`batch` independent products out[m, n] = a[m, k] b[k, n].

    A convolution is a Matmul whose `a` has fewer elements than batch * m * k, because its windows
    overlap; its groups are the batch. A `b` shared by the whole batch belongs in `m` instead.
    `varying` says that m is known only at run time, so a bucketing compiler pads it.
    """

    name: str
    a: Tensor
    b: Tensor
    out: Tensor
    m: int
    n: int
    k: int
    batch: int = 1
    varying: bool = False
    taps: int = 1  # of a convolution's window
    cut: Cut | None = None  # without one, every tensor-parallel chip computes the whole product
    routing: Routing | None = None  # if the batch is of experts, with `m` tokens each
    useful: float = 1.0  # the share of its multiplications that the model needs

    def __post_init__(self) -> None:
        self.reads, self.writes = (self.a, self.b), (self.out,)
        whole = 2 * self.batch * self.m * self.n * self.k
        self.flops = whole if self.useful == 1.0 else round(whole * self.useful)


@dataclass(slots=True, unsafe_hash=True)
class Attention(_Derived):
    """softmax(q k') v for `q_len` queries on `kv_len` positions, in each of `batch` sequences.

    `kv` holds the keys and the values. If `new_kv` is given, it is first copied into `kv` (the
    KV-cache write). Under `causal`, the queries are the last `q_len` positions; `window`, if not 0,
    is the most positions that a query sees. `backward` is the gradient pass: twice the products.
    `varying` says that the lengths are known only at run time.
    """

    name: str
    q: Tensor
    kv: Tensor
    out: Tensor
    batch: int
    q_len: int
    kv_len: int
    heads: int
    kv_heads: int
    head_dim: int
    value_dim: int
    causal: bool = True
    window: int = 0
    new_kv: Tensor | None = None
    backward: bool = False
    varying: bool = False
    fused: bool = True  # otherwise the scores pass through memory, whatever the chip's compiler could do
    useful: float = 1.0  # the share of its work that no other chip repeats

    def __post_init__(self) -> None:
        self.reads = (self.q, self.kv) if self.new_kv is None else (self.q, self.kv, self.new_kv)
        self.writes = (self.out,)
        forward = 2 * self.batch * self.heads * self.scores * (self.head_dim + self.value_dim)
        whole = 2 * forward if self.backward else forward
        self.flops = whole if self.useful == 1.0 else round(whole * self.useful)

    @property
    def scores(self) -> int:
        """Query-key pairs that the mask keeps, in one head of one sequence."""
        reach = min(self.window or self.kv_len, self.kv_len)
        if not self.causal:
            return self.q_len * reach
        first = max(self.kv_len - self.q_len + 1, 1)
        growing = min(max(reach - first, 0), self.q_len)
        return growing * (2 * first + growing - 1) // 2 + (self.q_len - growing) * reach


@dataclass(slots=True, unsafe_hash=True)
class Vector:
    """Work for the vector unit: `alu_ops` and `exp_ops` on each of `elements`.

    A `pointwise` op needs no neighbours, so it can be fused into the op that produces its input.
    Norms, softmax and pooling are not pointwise.
    """

    name: str
    reads: tuple[Tensor, ...]
    writes: tuple[Tensor, ...]
    elements: int
    alu_ops: float = 1.0
    exp_ops: float = 0.0
    pointwise: bool = True
    varying: bool = False
    nonlinear: bool = False  # its gradient needs its inputs
    routes: bool = False  # it deals tokens out to experts, or sums their results
    quantizes: bool = False  # in a pass of its own
    flops: ClassVar[int] = 0


@dataclass(slots=True, unsafe_hash=True)
class Table:
    """One embedding table and the lookups in it: Zipf with exponent `skew`, or a recorded `trace`."""

    rows: int
    lookups: int
    pooling: int = 1
    skew: float = 0.0
    trace: bytes | None = None  # int64 row numbers in native order; bytes, so that ops stay hashable


@dataclass(slots=True, unsafe_hash=True)
class Gather(_Derived):
    """Looks up rows of `dim` elements and sums each `pooling` of them into a row of `pooled`.

    `store` is all the tables together. With `scatter`, `pooled` is read and added to the rows instead.
    """

    name: str
    store: Tensor
    pooled: Tensor
    dim: int
    tables: tuple[Table, ...]
    scatter: bool = False

    def __post_init__(self) -> None:
        self.reads = (self.store, self.pooled) if self.scatter else (self.store,)
        self.writes, self.flops = () if self.scatter else (self.pooled,), 0


CollectiveKind = Literal["all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send"]
# A library chooses among the algorithms that pass messages; the best may also write straight to its peers.
Algorithm = Literal["library", "best", "ring", "tree", "in-switch", "two-level", "direct", "one-shot"]


@dataclass(slots=True, unsafe_hash=True)
class Collective(_Derived):
    """An exchange among `chips` chips, each `stride` after the last. Sizes are those on one chip.

    In a send, each chip passes its tensor to the next.
    """

    name: str
    kind: CollectiveKind
    source: Tensor
    out: Tensor
    chips: int
    stride: int = 1
    algorithm: Algorithm = "best"
    degree: str = ""  # the kind of parallelism that needs it: tensor, expert, pipeline or data

    def __post_init__(self) -> None:
        self.reads, self.writes, self.flops = (self.source,), (self.out,), 0


Op = Matmul | Attention | Vector | Gather | Collective


@dataclass(slots=True, unsafe_hash=True)
class Block:
    """Ops that run in order, `repeat` times over: a layer, simulated once.

    A repeat hands its result to the next by writing the activation that the block began by reading.
    """

    name: str
    ops: tuple[Op, ...]
    repeat: int = 1
    recomputed: bool = False  # repeats work of the forward pass, so none of it is useful
    bubble: float = 0.0  # seconds that a pipeline's stage stands idle, for each second of this block
    host_s: float = 0.0  # of the host's work in each repeat, for which the chip waits
    issue_s: float = 0.0  # that the host needs to issue each repeat, while the chip runs the one before
    layers: int = 0  # of the model, in each repeat: what a pipeline deals out to its stages
    held: tuple[Tensor, ...] = ()  # the whole of each tensor that main memory keeps for it
    sums: tuple[str, ...] = ()  # activations of which each tensor-parallel chip computes only a term
    passes: int = 1  # of `repeat`, the factor that runs again with the same weights
    phase: Literal["forward", "backward", "update"] = "forward"


class Slowdowns(NamedTuple):
    """How much longer a software stack's kernels take than the best ones for the chip."""

    matmul: float = 1.0
    attention: float = 1.0
    vector: float = 1.0
    gather: float = 1.0
    collective: float = 1.0


@dataclass(eq=False)
class Graph:
    """One chip's share of one pass of a workload."""

    blocks: tuple[Block, ...]
    footprint_bytes: float  # what main memory must hold on this chip
    items: float = 0.0  # tokens, samples or lookups in the pass, over all chips
    item_name: str = ""  # singular: "token"
    chips: int = 1
    warnings: tuple[str, ...] = ()
    slowdowns: Slowdowns = field(default=Slowdowns())
    attention_traffic: float = 0.0  # bytes of a core's own memory a FLOP, in a stack's attention kernel
    idle: tuple[Block, ...] = ()  # parts of the model that hold weights, but have no ops in this pass
    # These three are the whole model's, however the compiler splits it.
    parameter_count: int = 0  # whether or not the pass reads them
    weight_bytes: float = 0.0  # as stored, with their scales
    state_bytes: float = 0.0  # that the forward pass keeps: its KV cache

    @property
    def flops(self) -> int:
        return sum(block.repeat * op.flops for block in self.blocks for op in block.ops)
