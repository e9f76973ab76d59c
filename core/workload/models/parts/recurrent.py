"""Mixers that keep a state of fixed size in place of a KV cache: linear attention and Mamba."""

from dataclasses import dataclass

from ...builder import ceil_div, part
from ...ops import Cut, Tensor, Vector
from ..layers import COLUMNS, ROWS, Part, Span, Writer, require
from ..precision import Matrix
from .attention import Heads, Operands, attend

_MOST_TAPS = 256
_CHUNK = 64  # tokens, as in the kernels of Yang et al., "Gated Delta Networks", 2025
_SCAN_ALU_OPS = (
    4.0  # for each element of Mamba's state: its rate of decay, its input, their sum, and reading it
)


def _convolve(writer: Writer, x: Tensor, channels: int, taps: int) -> Tensor:
    """A short causal filter on each of `channels`, then SiLU. The rest of `x` passes by."""
    require(taps <= _MOST_TAPS, f"a mixer's filter (conv) has at most {_MOST_TAPS} taps, not {taps:,}")
    builder, step = writer.builder, writer.step
    reads = [part(x, step.tokens * channels), builder.held("conv.weight", (taps + 1) * channels, "weight")]
    if step.cached and taps > 1:
        sequences = sum(span.batch for span in step.spans)
        reads.append(builder.held("conv_state", sequences * (taps - 1) * channels, "state"))
    return builder.vector("conv", ["move", *["multiply"] * taps, "silu"], *reads)


@dataclass(frozen=True, kw_only=True)
class LinearAttention(Part):
    """Each head's state is a `head_dim` by `value_dim` matrix, which every token writes and reads."""

    heads: int
    head_dim: int
    key_heads: int = 0  # heads that have their own queries and keys; 0: all
    value_dim: int = 0  # 0: head_dim
    conv: int = 0  # taps of a filter on queries, keys and values
    delta_rule: bool = False  # a token also reads what its key held before, to replace it
    gate_rank: int = 0  # the result's gate, and a decay for each channel, come through this many elements
    bias: bool = False

    def __post_init__(self) -> None:
        self._default("key_heads", self.heads)
        self._default("value_dim", self.head_dim)
        require(
            self.heads % self.key_heads == 0, f"key_heads ({self.key_heads}) must divide heads ({self.heads})"
        )

    @property
    def label(self) -> str:
        return "linear."

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("scan_in", "scan_out")

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, tokens, inner = writer.builder, writer.step.tokens, self.heads * self.value_dim
        # Beside its values a head has a gate, a decay, and under the delta rule a strength of writing.
        per_head = self.value_dim * (1 if self.gate_rank else 2) + 1 + self.delta_rule
        pieces = ((self.heads, per_head), (self.key_heads, 2 * self.head_dim))
        columns = sum(count * width for count, width in pieces)
        qkv = gates = writer.project("scan_in", "scan_in", x, columns, Cut("n", pieces))
        if self.conv:
            qkv = _convolve(writer, qkv, inner + 2 * self.key_heads * self.head_dim, self.conv)
        if self.gate_rank:
            gates = self._low_rank_gates(writer, x)
        results = [
            (self._recur if span.decodes else self._scan_chunks)(writer, tag, span, qkv)
            for tag, span in writer.step.tagged
        ]
        reads = (*results, part(gates, tokens * inner), writer.gain("scan_norm", self.value_dim))
        mixed = builder.vector("scan_norm", ["rmsnorm", "silu", "multiply"], *reads, elements=tokens * inner)
        cut = Cut("k", ((self.heads, self.value_dim),))
        return writer.summed(writer.project("scan_out", "scan_out", mixed, writer.width, cut))

    def _low_rank_gates(self, writer: Writer, x: Tensor) -> Tensor:
        low = writer.project("gates_down", "scan_in", x, 2 * self.gate_rank)
        each = self.head_dim + self.value_dim
        cut = Cut("n", ((self.heads, each),))
        return writer.project("gates", "scan_in", part(low, low.elements // 2), self.heads * each, cut)

    def _state(self, writer: Writer, tag: str, span: Span) -> Tensor:
        elements = span.batch * self.heads * self.head_dim * self.value_dim
        return writer.builder.held(f"state{tag}", elements, "state")

    def _recur(self, writer: Writer, tag: str, span: Span, qkv: Tensor) -> Tensor:
        """One kernel reads the state, does all of a token's products with it, and writes it back."""
        builder, state = writer.builder, self._state(writer, tag, span)
        rows = span.q_len * (2 + self.delta_rule)
        vectors = part(qkv, 2 * span.tokens * self.key_heads * self.head_dim)
        sizes = (rows, self.value_dim, self.head_dim, span.batch * self.heads)
        read = builder.matmul(f"scan{tag}", vectors, state, *sizes, Cut("batch", ((self.heads, span.batch),)))
        builder.vector(f"state_write{tag}", ["multiply"], read, elements=state.elements, out=state)
        return part(read, span.tokens * self.heads * self.value_dim)

    def _scan_chunks(self, writer: Writer, tag: str, span: Span, qkv: Tensor) -> Tensor:
        """Attention within each chunk, and a state handed on between them (Dao and Gu, "Mamba-2", 2024)."""
        builder, heads, key_dim, value_dim = writer.builder, self.heads, self.head_dim, self.value_dim
        each = ceil_div(span.q_len, _CHUNK)
        chunks, length = span.batch * each, ceil_div(span.q_len, each)
        by_head = Cut("batch", ((heads, chunks),))
        keys = part(qkv, span.tokens * self.key_heads * key_dim)
        values = part(qkv, span.tokens * heads * value_dim)
        added = builder.matmul(
            f"scan_write{tag}", keys, values, key_dim, value_dim, length, chunks * heads, by_head
        )
        carried = [self._state(writer, tag, span)] if writer.step.cached else []
        states = builder.vector(f"scan_carry{tag}", ["multiply", "reduce"], added, *carried)
        sizes = (length * (1 + self.delta_rule), value_dim, key_dim, chunks * heads)
        earlier = builder.matmul(f"scan_read{tag}", keys, states, *sizes, by_head)
        within = builder.activation(f"scan_within{tag}", chunks * length * heads * value_dim)
        tensors = Operands(keys, part(qkv, keys.elements + values.elements))
        shape = Heads(heads, heads, key_dim, value_dim)
        attend(writer, f"scan_within{tag}", tensors, Span(chunks, length, length), shape, within)
        return builder.vector(
            f"scan{tag}", ["add"], part(within, values.elements), part(earlier, values.elements)
        )


@dataclass(frozen=True, kw_only=True)
class Mamba2(Part):
    """Linear attention under other names: its B and C are keys and queries of `state` elements."""

    heads: int
    head_dim: int
    state: int = 128
    groups: int = 1
    conv: int = 4
    bias: bool = False

    def __post_init__(self) -> None:
        require(self.heads % self.groups == 0, f"groups ({self.groups}) must divide heads ({self.heads})")

    @property
    def label(self) -> str:
        return "mamba."

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("scan_in", "scan_out")

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        return LinearAttention(
            heads=self.heads,
            head_dim=self.state,
            key_heads=self.groups,
            value_dim=self.head_dim,
            conv=self.conv,
        ).write(writer, x)


@dataclass(frozen=True, kw_only=True)
class Mamba(Part):
    """Each of `inner` channels has a state that decays at its own rates, so the scan is vector work."""

    inner: int
    state: int = 16
    conv: int = 4
    step_rank: int = 0  # the time step comes through this many elements; 0: width / 16
    bias: bool = False

    @property
    def label(self) -> str:
        return "mamba."

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("scan_in", "scan_out")

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, step, inner = writer.builder, writer.step, self.inner
        rank = self.step_rank or ceil_div(writer.width, 16)
        both = writer.project("scan_in", "scan_in", x, 2 * inner, Cut("n", ((inner, 2),)))
        filtered = _convolve(writer, both, inner, self.conv)
        selected = writer.summed(writer.project("select", "scan_in", filtered, rank + 2 * self.state, ROWS))
        steps = writer.project("time_step", "scan_in", part(selected, step.tokens * rank), inner, COLUMNS)
        rates = builder.held("scan.weight", inner * (self.state + 2), "weight")  # with a skip and a bias
        sequences = sum(span.batch for span in step.spans)
        state = (builder.held("state", sequences * inner * self.state, "state"),) if step.cached else ()
        mixed = builder.activation("scan", filtered.elements)
        reads = (filtered, steps, part(both, filtered.elements), selected, rates, *state)
        work = (filtered.elements * self.state, _SCAN_ALU_OPS, 1.0)
        builder.add(
            Vector(builder.op_name("scan"), reads, (mixed, *state), *work, False, builder.varying, True)
        )
        return writer.summed(writer.project("scan_out", "scan_out", mixed, writer.width, ROWS))
