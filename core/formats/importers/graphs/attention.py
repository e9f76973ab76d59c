"""Finds attention that is written as two products and a softmax, and works out what masks leave of it."""

from collections import defaultdict

import numpy as np

from .evaluation import Evaluator, NotKnown
from .program import MISFITS, Attend, Product, Program, Step, Update, Value, VectorWork, View

_MOST_STEPS = 64  # between the two products
_SOFTMAXES, _EXPONENTIALS = ("softmax", "safesoftmax", "biassoftmax"), ("exp", "exponential", "exp2")
_CONCATENATIONS = ("cat", "concat", "concatenate")
_MASKED = -9000.0  # and below: BERT's -10,000 is the mildest in use
_ROWS = np.array([0.0, 1.0, *(np.arange(1, 31) * 0.618034 % 1)])  # spread out, and in step with no block
_LONGEST = 2**20  # keys, for a mask to be read


def fuse_attention(program: Program) -> None:
    _Fusion(program).run()


class _Fusion:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.evaluator = Evaluator(lenient=True)
        self.finals = set(program.outputs)
        self.readers: defaultdict[Value, list[Step]] = defaultdict(list)
        self.uses: defaultdict[Value, int] = defaultdict(int)
        self.gone: set[Step] = set()
        for step in program.steps:
            for value in step.inputs:
                self.readers[value].append(step)
                self.uses[value] += 1

    def run(self) -> None:
        for step in self.program.steps:
            if isinstance(step.work, Product) and step.outputs[0].elements:
                self._fuse(step, step.work)
            if isinstance(step.work, Attend):
                if len(step.inputs) > 3 and not step.work.causal:
                    step.work = self._masked(step.work, step.inputs[3], -1)
                self._set_inputs(step, step.inputs[:3])
                _keep_cache(step.inputs[1])
                _keep_cache(step.inputs[2])
        self.program.steps = [step for step in self.program.steps if step not in self.gone]

    def _fuse(self, first: Step, scores: Product) -> None:
        between, last = self._between(first)
        count = first.outputs[0].elements
        softmax = _softmax(between, count)
        if not last or not softmax or not isinstance(mixing := last.work, Product):
            return
        logits, axis = softmax
        if last.inputs[0].maker not in between:
            mixing = mixing._replace(m=mixing.n, n=mixing.m)
        values = last.inputs[last.inputs[0].maker in between]
        q, keys = first.inputs if scores.n == mixing.k else first.inputs[::-1]
        fits = (
            mixing.k in (scores.m, scores.n)
            and logits.shape[axis] == mixing.k
            and (scores.batch, count) == (mixing.batch, mixing.batch * mixing.m * mixing.k)
            and scores.taps == mixing.taps == 1
        )
        if not fits or values.maker in between or "weight" in (keys.root.role, values.root.role):
            return
        keys = _unscaled(keys)
        work = _sizes(scores, mixing, keys, logits, axis)
        last.work = self._masked(work, logits, axis)
        last.name = f"{last.name}.attention"
        self._set_inputs(last, (q, keys, values))

    def _between(self, first: Step) -> tuple[set[Step], Step | None]:
        """The steps that a product's result reaches before the one product that it must lead to."""
        between: set[Step] = set()
        last, pending = None, [first.outputs[0]]
        while pending:
            value = pending.pop()
            if value in self.finals or len(self.readers[value]) > _MOST_STEPS:
                return set(), None
            for step in self.readers[value]:
                if isinstance(step.work, Product) and last in (None, step) and step.loop is first.loop:
                    last = step
                elif not isinstance(step.work, View | VectorWork) or len(between) > _MOST_STEPS:
                    return set(), None
                elif step not in between:
                    between.add(step)
                    pending += step.outputs
        return between, last

    def _masked(self, work: Attend, logits: Value, axis: int) -> Attend:
        self.evaluator.guessed = False
        try:
            masked = _under_mask(work, self.evaluator, logits, axis)
        except (NotKnown, *MISFITS):
            masked = None
        if masked is None or (masked == work and self.evaluator.guessed):
            self.program.warn("An attention mask is not known before the run, so all its scores count.")
        return masked or work

    def _set_inputs(self, step: Step, inputs: tuple[Value, ...]) -> None:
        """Also drops the steps that only served the old inputs, such as those that built a mask."""
        for value in inputs:
            self.uses[value] += 1
        pending, step.inputs = list(step.inputs), inputs
        while pending:
            value = pending.pop()
            self.uses[value] -= 1
            maker = value.maker
            if not maker or maker in self.gone or isinstance(maker.work, Update):
                continue
            if not any(self.uses[each] or each in self.finals for each in maker.outputs):
                self.gone.add(maker)
                pending += maker.inputs


def _softmax(steps: set[Step], count: int) -> tuple[Value, int] | None:
    """The `count` scores that enter a softmax among `steps`, and its axis."""
    works = [(step, step.work) for step in steps if isinstance(step.work, VectorWork) and step.inputs]
    found = [(step, work) for step, work in works if work.op in (*_SOFTMAXES, *_EXPONENTIALS)]
    if len(found) != 1:
        return None
    ((step, work),) = found
    logits, axis = step.inputs[0], work.axis
    if work.op in _EXPONENTIALS:
        sums = {w.axis for s, w in works if w.op == "reduce" and s.inputs[0].shape == logits.shape}
        axis = sums.pop() if len(sums) == 1 else None
    if axis is None or not -len(logits.shape) <= axis < len(logits.shape):
        return None
    axis = axis % len(logits.shape) - len(logits.shape)
    while logits.elements > count and logits.maker in steps:  # before a sink's column was added
        logits = max(logits.maker.inputs, key=lambda value: value.maker in steps and value.elements)
    return (logits, axis) if logits.elements == count and len(logits.shape) >= -axis else None


def _unscaled(keys: Value) -> Value:
    """Exporters scale the keys after repeating them for each head, which a fused kernel does not."""
    step = keys.root.maker
    if step and isinstance(step.work, VectorWork) and step.work.op in ("mul", "multiply", "div", "divide"):
        scaled = [value for value in step.inputs if value.touched > 1]
        if len(scaled) == 1 and scaled[0].elements == keys.elements:
            return scaled[0]
    return keys


def _sizes(scores: Product, mixing: Product, keys: Value, logits: Value, axis: int) -> Attend:
    """Heads that share keys are either more rows of one product, or read one key through a broadcast."""
    others = [size for place, size in enumerate(logits.shape, -len(logits.shape)) if place != axis]
    q_len = others[-1] if others and mixing.m % others[-1] == 0 else mixing.m
    sharing = max(keys.elements // max(keys.touched, 1), 1)
    kv_slabs = scores.batch // sharing if scores.batch % sharing == 0 else scores.batch
    batch = next((size for size in others[:-2] if kv_slabs % size == 0), 1)
    heads = scores.batch * mixing.m // q_len // batch
    return Attend(batch, q_len, mixing.k, heads, kv_slabs // batch, scores.k, mixing.n)


def _under_mask(work: Attend, evaluator: Evaluator, logits: Value, axis: int) -> Attend | None:
    """From how many keys some of the queries see. Scores are not known, so they come out as zero."""
    shape = logits.shape
    if len(shape) < -axis or shape[axis] != work.kv_len:
        return work
    if work.kv_len > _LONGEST:
        return None
    along = [a for a in range(-1, -len(shape) - 1, -1) if a != axis and shape[a] == work.q_len > 1]
    for rows_axis in along[:2] or [axis]:
        rows = np.unique(np.round(_ROWS * (work.q_len - 1)).astype(np.int64))
        place = [np.asarray(0)] * len(shape)
        place[rows_axis], place[axis] = rows[:, None], np.arange(work.kv_len)[None]
        found = evaluator.at(logits, place)
        kept = found if logits.element.kind == "bool" else ~(found <= _MASKED)
        if not kept.all():
            seen = np.broadcast_to(kept, (len(rows), work.kv_len)).sum(axis=1)
            if (seen != seen[0]).any() or rows_axis == (along[:2] or [axis])[-1]:
                return _fitted(work, rows, seen)
    return work


def _fitted(work: Attend, rows: np.ndarray, seen: np.ndarray) -> Attend | None:
    first, most = int(seen[0]), int(seen.max())
    if not seen.min():
        return None  # a guess must have been wrong
    if first < most and (seen == np.minimum(first + rows, most)).all():
        kv_len = first + work.q_len - 1
        return work._replace(kv_len=kv_len, causal=True, window=most if most < kv_len else 0)
    return work._replace(window=round(seen.mean()))


def _keep_cache(value: Value) -> None:
    """Keys or values that are an input with more positions appended are a cache, which is not copied."""
    cache = value.root
    step = cache.maker
    if not step or not isinstance(step.work, VectorWork) or step.work.op not in _CONCATENATIONS:
        return
    if len(step.inputs) == 2 and step.inputs[0].root.role == "input" and step.inputs[0].elements:
        step.work = Update()
