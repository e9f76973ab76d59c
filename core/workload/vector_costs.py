"""What each kind of vector work costs per element, counted from its formula."""

from typing import NamedTuple


class VectorCost(NamedTuple):
    alu_ops: float
    exp_ops: float = 0.0  # exponentials and the other functions of that pipe: tanh, erf, log, roots
    pointwise: bool = True
    linear: bool = False  # the backward pass does not need the input


ACTIVATIONS = {
    "relu": VectorCost(1),
    "relu2": VectorCost(2),
    "gelu": VectorCost(6, 1),  # 0.5 x (1 + tanh(x (a + b x²)))
    "silu": VectorCost(3, 1),  # x / (1 + exp(-x))
    "sigmoid": VectorCost(2, 1),
    "tanh": VectorCost(1, 1),
}

VECTOR_COSTS = ACTIVATIONS | {
    "copy": VectorCost(1, linear=True),
    "add": VectorCost(1, linear=True),
    "multiply": VectorCost(1),
    "exp": VectorCost(1, 1),
    "rotary": VectorCost(3, linear=True),  # x cos + y sin
    "batchnorm": VectorCost(2, linear=True),  # a scale and a shift, with the statistics frozen
    "rmsnorm": VectorCost(4, pointwise=False),  # square, sum, scale, gain
    "layernorm": VectorCost(7, pointwise=False),  # also the mean, its subtraction and a bias
    "softmax": VectorCost(4, 1, pointwise=False),  # maximum, subtract, sum, scale
    "quantize": VectorCost(4, pointwise=False, linear=True),  # magnitude, maximum, scale, round
    "reduce": VectorCost(1, pointwise=False, linear=True),
    "move": VectorCost(1, pointwise=False, linear=True),  # a copy that changes the order
}
