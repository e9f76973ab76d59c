"""ATen's views, vector ops and lookups, as steps."""

import math
from functools import partial

import numpy as np

from ..graphs.program import Lookup, Recipe, Update, Value, VectorWork, View, constant
from ..graphs.vector_ops import COSTS, RECIPES, RESHAPE, SAME, cast, reduce, sliced, sort, triangle, vector_op
from .call import Call, Reader, each
from .products import PRODUCTS


def _view(call: Call, recipe: Recipe | None = None) -> None:
    call.program.add(call.name, View(), [call[0]], *call.outputs, recipe=recipe)


def _moved(call: Call) -> None:
    if call.op == "permute":
        recipe = Recipe("move", partial(np.transpose, axes=call[1]))
    elif call.op == "slice":
        recipe = sliced({call.get("dim", 0): slice(call.get("start"), call.get("end"), call.get("step"))})
    elif call.op == "select":
        recipe = sliced({call[1]: call[2]})
    else:
        recipe = Recipe("move", partial(np.swapaxes, axis1=call.get("dim0", -1), axis2=call.get("dim1", -2)))
    _view(call, recipe)


def _whole(call: Call) -> Recipe | None:
    """For the ops with which exporters count positions."""
    axis = call.get("dim", -1 if call.op == "diff" else 0)
    if call.op in ("cat", "concat", "concatenate"):
        return Recipe("whole", lambda *arrays: np.concatenate([each for each in arrays if each.size], axis))
    if call.op == "diff" and call.get("prepend") and not call.get("append"):
        return Recipe("whole", lambda array, first: np.diff(array, axis=axis, prepend=first))
    if call.op == "repeat":
        return Recipe("whole", partial(np.tile, reps=call[1]))
    if call.op in ("tril", "triu"):
        return triangle(call.op == "triu", call.get("diagonal", 0))
    if call.op == "div" and call.get("rounding_mode") == "floor":
        return RECIPES["floordivide"]
    return Recipe("whole", partial(np.cumsum, axis=axis)) if call.op == "cumsum" else None


def _vector(call: Call) -> None:
    inputs = call.tensors()
    if call.op in RECIPES:  # any operand may be a plain number
        given = [each for name, each in call.arguments.items() if name not in ("alpha", "rounding_mode")]
        inputs = [each if isinstance(each, Value) else constant(each) for each in given]
    axis = call.get("dim") if "softmax" in call.op else None
    vector_op(call.program, call.name, call.op, inputs, *call.outputs, recipe=_whole(call), axis=axis)


def _reduce(call: Call) -> None:
    if call.op in ("max", "min") and call.get("other"):
        _vector(call)
        return
    axes, window = np.ravel(call.get("dim", [])), call.get("kernel_size", [0])
    window = math.prod(window) ** (max(len(call[0].shape) - 2, 1) if len(window) == 1 else 1)
    axis = int(axes[0]) if len(axes) == 1 else None
    reduce(call.program, call.name, call.tensors(), *call.outputs, window=int(window), axis=axis)


def _fill(call: Call) -> None:
    """It depends on no tensor, even if it takes its shape from one."""
    fill = next(
        (call.arguments[name] for name in ("fill_value", "value", "s") if name in call.arguments), None
    )
    fill = float("ones" in call.op) if fill is None or isinstance(fill, Value) else fill
    recipe = Recipe("each", lambda: fill)
    if call.op == "arange":
        start, step = call.get("start", 0), call.get("step", 1)
        recipe = Recipe("place", lambda at: start + step * at[0])
    elif call.op == "eye":
        recipe = Recipe("place", lambda at: at[0] == at[1])
    call.program.add(call.name, VectorWork("fill", ("copy",)), [], call.result, recipe=recipe)


def _lookup(call: Call) -> None:
    inputs, recipe, pooling = call.tensors(), None, 1
    if call.op == "index" and None not in call[1]:
        recipe = Recipe("whole", lambda table, *picks: table[picks])
    elif call.op.startswith("embeddingbag"):
        pooling = max(-(-call[1].elements // call.result.shape[0]), 1)
    call.program.add(call.name, Lookup(pooling), inputs, *call.outputs, recipe=recipe)


def _repeat(call: Call) -> None:
    """Each element is repeated where it is read, as a broadcast is."""
    if isinstance(call[1], Value):
        vector_op(call.program, call.name, "repeat", call.tensors(), call.result)
    else:
        _view(call)


def _update(call: Call) -> None:
    whole, *others = call.tensors()
    if (
        call.op == "copy"
        and (not call.in_place or whole.root.elements == whole.elements)
        and whole.root.maker
    ):
        cast(call.program, call.name, others[0], call.result)
        return
    names = ("src", "source", "values")
    written = next((each for each in map(call.get, names) if isinstance(each, Value)), others[-1])
    inputs = [whole, written, *(each for each in others if each is not written)]
    call.program.add(call.name, Update(rebinds=call.in_place), inputs, call.result)


def _selection(call: Call) -> None:
    if len(call.arguments) > 1 and call.op == "where":
        _vector(call)
    else:
        work = VectorWork("select", ("move",), call[0].elements)
        call.program.add(call.name, work, call.tensors(), *call.outputs)


_RESHAPES = "view unsafeview reshape flatten unflatten squeeze unsqueeze viewas reshapeas ravel viewcopy "
_RESHAPES += "squeezecopy unsqueezecopy"
_ALIASES = (
    "alias aliascopy detach contiguous clone liftfreshcopy liftfresh dropout nativedropout featuredropout "
)
_ALIASES += "alphadropout expand expandas expandcopy broadcastto positive resolveconj resolveneg requiresgrad"
_PIECES = (
    "split splitwithsizes splitwithsizescopy chunk unsafechunk tensorsplit unbind narrow asstrided unfold "
)
_PIECES += (
    "diagonal movedim moveaxis viewasreal viewascomplex slicecopy selectcopy permutecopy transposecopy tcopy"
)
_FILLS = (
    "arange full fulllike newfull zeros zeroslike newzeros zero ones oneslike newones empty emptylike eye "
)
_FILLS += "newempty emptystrided scalartensor fill linspace rand randn randlike randnlike randint hannwindow"
_REDUCTIONS = "sum mean amax amin max min argmax argmin prod var std varmean stdmean any all norm logsumexp "
_REDUCTIONS += (
    "linalgvectornorm linalgnorm maxpool maxpoolwithindices avgpool adaptiveavgpool adaptivemaxpool "
)
_REDUCTIONS += "histc bincount countnonzero nansum aminmax chooseqparams chooseqparamspertoken"
_UPDATES = "copy indexput unsafeindexput indexcopy indexadd indexfill scatter scatteradd scatterreduce "
_UPDATES += "slicescatter selectscatter maskedscatter"
_SCHEMES = ("pertensor", "perchannel", "pertoken", "perchannelgroup", "affine")
ATEN: dict[str, Reader] = {
    **dict.fromkeys(COSTS, _vector),
    **PRODUCTS,
    **each(_RESHAPES, partial(_view, recipe=RESHAPE)),
    **each(_ALIASES, partial(_view, recipe=SAME)),
    **each(_PIECES, _view),
    **each("permute slice select transpose swapaxes t mt numpyt", _moved),
    **each(
        "to tocopy typeas convertelementtype",
        lambda call: cast(call.program, call.name, call[0], call.result),
    ),
    **each(_FILLS, _fill),
    **each(_REDUCTIONS, _reduce),
    **each(
        "topk sort argsort kthvalue median",
        lambda call: sort(call.program, call.name, [call[0]], *call.outputs),
    ),
    **each(
        "embedding embeddingbag embeddingbagforwardonly index unsafeindex indexselect gather take", _lookup
    ),
    "takealongdim": _lookup,
    "repeatinterleave": _repeat,
    "outer": lambda call: vector_op(call.program, call.name, "outer", call.tensors(), call.result),
    **each(_UPDATES, _update),
    **each("where nonzero nonzeronumpy maskedselect", _selection),
}
for _scheme in _SCHEMES:
    ATEN[f"quantize{_scheme}"] = lambda call: vector_op(
        call.program, call.name, "quantize", call.tensors(), call.result
    )
    ATEN[f"dequantize{_scheme}"] = lambda call: call.program.add(
        call.name, View(), call.tensors(), call.result
    )
