"""Why not peak: the waterfall from peak to achieved, in plain words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...chip.chip import Chip
from ...units import show_share

if TYPE_CHECKING:
    from ...results.result import OpResult, Result

USEFUL = "useful"
_ROUNDING = 1e-12  # of the time: what subtracting floats leaves of a loss that is not there


class _Wording(NamedTuple):
    label: str
    clause: str  # follows "because"
    explanation: str
    kinds: tuple[str, ...] = ()  # of the part to mark, in order of preference


_WORDINGS = {
    USEFUL: _Wording(
        "Useful work", "the matrix units are busy with useful work",
        "The time that the useful matrix FLOPs take at the chip's peak rate.", ("matrix_unit",),
    ),
    "padding": _Wording(
        "Padding", "the matrix units multiply padding",
        "Shapes are rounded up to whole arrays, tiles or compiled sizes, and the extra cells work on zeros.",
        ("matrix_unit",),
    ),
    "idle_cores": _Wording(
        "Idle cores", "some cores have no tile to work on",
        "There are fewer tiles than cores, or the last wave of tiles fills only some of them.",
        ("matrix_unit",),
    ),
    "fill": _Wording(
        "Fill and drain", "the arrays spend time filling and draining",
        "An array does no useful work while it loads a stationary block or empties its pipeline.",
        ("matrix_unit",),
    ),
    "bandwidth": _Wording(
        "{part} bandwidth", "the cores wait for data to pass through {part}",
        "More reuse, fewer bytes or more bandwidth shortens the wait. If {part} is far from busy, this is "
        "the first loads and the last stores, which no product can hide.",
    ),
    "latency": _Wording(
        "{part} latency", "the cores wait for round trips to {part}",
        "Too few requests are under way to hide the round trip to {part}. More buffers or deeper queues "
        "hide it.",
    ),
    "vector": _Wording(
        "Vector work", "the matrix units wait for vector work",
        "Softmax, norms, activations and other vector work that is not hidden behind the matrix units.",
        ("vector_unit",),
    ),
    "sync": _Wording(
        "Synchronization", "the cores wait at barriers and issue instructions between steps",
        "Barriers, issuing copies, setting up blocks of attention, and combining the sums of a split K.",
        ("matrix_unit",),
    ),
    "lookups": _Wording(
        "Lookups", "the matrix units wait for table lookups",
        "Gathering and scattering rows of embedding tables, where it is not hidden behind other work.",
        ("sparse_core", "copy_engine", "vector_unit"),
    ),
    "collectives": _Wording(
        "Collectives", "the chip waits for data from other chips",
        "Exchanging partial results over the links between the chips that share the model.", ("link",),
    ),
    "launch": _Wording(
        "Launch", "the ops are short beside the time it takes to start one",
        "Each op takes a fixed time to start. Larger or fused ops pay it less often.",
    ),
    "throttling": _Wording(
        "Throttling", "the chip lowers its clock to stay under its power limit",
        "At its full clock the chip would draw more than its power limit, so it slows down.",
    ),
    "unexplained": _Wording(
        "Unexplained", "a fitted efficiency holds the matrix units below their peak",
        "What calibration.matrix_efficiency, attention_efficiency and scaled_efficiency take. Each is "
        "fitted to measurements or assumed, not simulated: the model does not say where this time goes.",
    ),
    "software": _Wording(
        "Software", "the chip waits for its software",
        "A stack's host and slower kernels, or a habit of the chip's kernel library: preloading weights, "
        "padding tiles to its own sizes, slow KV writes or quantising, regrouping or not splitting heads. "
        "Each habit is a setting, not hardware.",
    ),
    "bubble": _Wording(
        "Pipeline bubble", "the chip waits for the other stages of its pipeline",
        "Each stage stands idle while the pipeline fills and drains. More micro-batches shrink its share.",
    ),
    "recompute": _Wording(
        "Recomputing", "the forward pass is run again for the gradients",
        "Activations that were not kept are computed again, which saves memory and adds no useful work.",
    ),
}  # fmt: skip
# For the waits of a run that mostly has one buffer.
_TAKING_TURNS = {
    "bandwidth": _Wording(
        "{part} loads, no overlap", "with one buffer, loads from {part} do not overlap compute",
        "A tile has one buffer, so loads do not overlap compute: they take turns. A second buffer, with a "
        "scratchpad and a copy engine to fill it, hides them.",
    ),
    "latency": _Wording(
        "{part} latency, no overlap", "with one buffer, round trips to {part} do not overlap compute",
        "A tile has one buffer, so its loads do not overlap compute, and every step waits for a round trip.",
    ),
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Cause:
    """One bar of the waterfall. `part` names the part to look at, if there is one."""

    key: str  # as in `Result.losses`, or "useful"
    label: str
    explanation: str
    part: str | None
    time_s: float
    share: float  # of the whole time, and so of peak


@dataclass(frozen=True, slots=True)
class Explanation:
    """`useful` and `causes`, which come largest first, add up to the whole time."""

    sentence: str
    bottleneck: Cause
    useful: Cause
    causes: tuple[Cause, ...]


def explain(chip: Chip, result: "Result | OpResult") -> Explanation:
    """Where the time of a run on `chip`, or of one of its ops, went."""
    from ...results.result import unbuffered_share  # numpy is loaded by now, but not when this module is

    wordings = _WORDINGS | _TAKING_TURNS if unbuffered_share(result) > 0.5 else _WORDINGS

    def cause(key: str, time_s: float) -> Cause:
        wording = _wording(key, wordings)
        return Cause(
            key,
            wording.label,
            wording.explanation,
            _part_at_fault(chip, key),
            time_s,
            time_s / (result.time_s or 1.0),
        )

    times_s = times_by_cause(result)
    useful = cause(USEFUL, times_s.pop(USEFUL))
    ranked = sorted(times_s.items(), key=lambda item: -item[1])
    causes = tuple(cause(key, time_s) for key, time_s in ranked if time_s > _ROUNDING * result.time_s)
    bottleneck = useful if useful.share >= 0.5 or not causes else causes[0]
    return Explanation(_sentence(useful, causes, bottleneck, wordings), bottleneck, useful, causes)


def times_by_cause(result: "Result | OpResult") -> dict[str, float]:
    """The useful time and the losses, which add up to `time_s`."""
    return {USEFUL: result.flops / result.peak_flops_per_s if result.flops else 0.0, **result.losses}


def cause_label(key: str) -> str:
    return _wording(key).label


def bottleneck_label(key: str) -> str:
    return "Matrix units" if key == USEFUL else cause_label(key)


def _wording(key: str, wordings: dict[str, _Wording] = _WORDINGS) -> _Wording:
    family, _, part = key.partition(":")
    wording = wordings[family]
    label, clause, explanation = (text.format(part=part) for text in wording[:3])
    return _Wording(label, clause, explanation, wording.kinds)


def _part_at_fault(chip: Chip, key: str) -> str | None:
    if named := key.partition(":")[2]:
        return named
    parts = chip.core + chip.shared
    return next((part.name for kind in _wording(key).kinds for part in parts if part.kind == kind), None)


def _sentence(
    useful: Cause, causes: tuple[Cause, ...], bottleneck: Cause, wordings: dict[str, _Wording]
) -> str:
    reached = f"{show_share(useful.share)} of peak"
    if not causes:
        return "The matrix units are the limit, and run at their peak."
    worst = causes[0]
    reason = f"{_wording(worst.key, wordings).clause} ({show_share(worst.share)} of the time)"
    if bottleneck is useful:
        return f"The matrix units are the main limit, at {reached}; the largest loss is that {reason}."
    if not useful.time_s:
        return f"There is no matrix work here, and the largest cost is that {reason}."
    return f"This reaches {reached}, above all because {reason}."
