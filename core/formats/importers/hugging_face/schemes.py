"""How each quantising tool describes a matrix, and what that weighs with its scales and zero points."""

import math

from ....dtypes import FORMATS, Format
from ....errors import SandboxError
from ....units import quote
from ....workload.models.precision import Scheme
from .config import Json, listed, table, whole_number

FP8, INT8, MXFP4, NVFP4 = (FORMATS[name] for name in ("fp8", "int8", "mxfp4", "nvfp4"))
_HALF_BYTES, _SINGLE_BYTES = 2, 4


def integers(bits: int, group: int, group_bytes: float) -> Format:
    """Widths that no unit multiplies are unpacked to the next one, and the difference joins the scales."""
    if bits > 8:
        raise SandboxError(f"quantised weights have at most 8 bits, not {bits}")
    unpacked = 4 if bits <= 4 else 8
    extra_bytes = (bits - unpacked) / 8 + (group_bytes / group if group else 0.0)
    return Format("int4" if unpacked == 4 else "int8", extra_bytes, group)


def _number(settings: Json, default: int, *keys: str) -> int:
    """A size, or 0 for the -1 that stands for a whole row."""
    key = next((key for key in keys if settings.get(key) is not None), None)
    return default if key is None else 0 if settings[key] == -1 else whole_number(key, settings[key])


def _block_fp8(name: str, block: object) -> Format:
    sides = [whole_number(name, side) for side in listed(name, block)[:2]]
    if sides == [1, 32]:
        return FORMATS["mxfp8"]
    return Format("fp8", _SINGLE_BYTES / math.prod(sides), sides[-1]) if sides else FP8


def _like(weights: Format) -> Format:
    """Activations are scaled in the same blocks as their weights, but row by row."""
    by_block = weights.dtype == "fp8" and weights.scale_block > 32
    return weights._replace(scale_bytes=_SINGLE_BYTES / weights.scale_block) if by_block else weights


def fp8(settings: Json) -> Scheme:
    weights = _block_fp8("weight_block_size", settings.get("weight_block_size"))
    return Scheme(weights, _like(weights))


def grouped(settings: Json) -> Scheme:
    """AWQ and GPTQ: a 16-bit scale and a packed zero point for each group."""
    bits, group = _number(settings, 4, "bits", "w_bit"), _number(settings, 128, "group_size", "q_group_size")
    return Scheme(integers(bits, group, _HALF_BYTES + bits / 8 * bool(settings.get("zero_point", True))))


def bitsandbytes(settings: Json) -> Scheme:
    if settings.get("load_in_8bit") or settings.get("_load_in_8bit"):
        return Scheme(INT8, INT8)
    return Scheme(integers(4, 64, 1 if settings.get("bnb_4bit_use_double_quant") else _SINGLE_BYTES))


def mlx(settings: Json) -> Scheme:
    if (mode := str(settings.get("mode"))) in FORMATS:
        return Scheme(FORMATS[mode])
    return Scheme(
        integers(_number(settings, 4, "bits"), _number(settings, 64, "group_size"), 2 * _HALF_BYTES)
    )


def compressed(group: Json) -> Scheme | None:
    """One of compressed-tensors' config_groups."""
    weights, activations = (_compressed(table(group, key)) for key in ("weights", "input_activations"))
    if activations and weights and activations.dtype == weights.dtype == "fp8":
        activations = _like(weights)
    return Scheme(weights, activations) if weights else None


def _compressed(settings: Json) -> Format | None:
    bits, group = _number(settings, 8, "num_bits"), _number(settings, 0, "group_size")
    if not settings or bits >= 16:
        return None
    if settings.get("type", "int") == "int":
        return integers(bits, group, _HALF_BYTES + bits / 8 * (not settings.get("symmetric", True)))
    if bits == 4:
        return MXFP4 if group == 32 else NVFP4
    return FORMATS["mxfp8"] if group == 32 else _block_fp8("block_structure", settings.get("block_structure"))


def quark(settings: Json) -> Scheme:
    def form(key: str) -> Format | None:
        tensor = table(table(settings, "global_quant_config"), key)
        name = str(tensor.get("dtype"))
        known = {
            "fp8": FP8,
            "fp4": MXFP4,
            "int8": INT8,
            "int4": integers(4, _number(tensor, 0, "group_size"), 2),
        }
        return next((form for word, form in known.items() if word in name), None)

    if not (weights := form("weight")):
        raise SandboxError("the type of this quark checkpoint's weights is not understood")
    return Scheme(weights, form("input_tensors"))


def modelopt(settings: Json) -> Scheme:
    """By its quant_algo, such as FP8, NVFP4, W4A16_AWQ or W4A8_MXFP4_FP8."""
    algorithm = str(settings.get("quant_algo")).upper()
    if (
        weights := next(
            (FORMATS[name] for name in ("nvfp4", "mxfp4", "mxfp8") if name.upper() in algorithm), None
        )
    ) is None:
        if algorithm.startswith(("W4", "INT4")):
            weights = integers(4, _number(settings, 128, "group_size"), _HALF_BYTES)
        elif algorithm.startswith(("W8", "INT8")):
            weights = INT8
        elif algorithm.startswith("FP8"):
            weights = _block_fp8(
                "quant_algo", [128, 128] if "_PB" in algorithm or "BLOCK" in algorithm else []
            )
        else:
            raise SandboxError(f"the quant_algo {quote(algorithm)} is not understood")
    if "A16" in algorithm or algorithm.endswith("_WO") or algorithm.startswith("INT4"):
        return Scheme(weights)
    return Scheme(weights, FP8 if "W4A8" in algorithm else _like(weights))
