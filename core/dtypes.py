"""Data types of tensors and matrix units."""

from typing import Literal, NamedTuple, cast, get_args

from .errors import SandboxError

DType = Literal["fp32", "tf32", "bf16", "fp16", "fp8", "int8", "fp4", "int4"]
DTYPES: tuple[DType, ...] = get_args(DType)  # widest first

# tf32 is stored in 32 bits.
ELEMENT_BYTES: dict[DType, float] = {
    "fp32": 4.0,
    "tf32": 4.0,
    "bf16": 2.0,
    "fp16": 2.0,
    "fp8": 1.0,
    "int8": 1.0,
    "fp4": 0.5,
    "int4": 0.5,
}


class Format(NamedTuple):
    """How values are stored: their arithmetic type, and each one's share of its block's scale."""

    dtype: DType
    scale_bytes: float = 0.0
    scale_block: int = 0  # elements along k that share a scale; 0 if a whole row does

    @property
    def is_narrow(self) -> bool:
        return ELEMENT_BYTES[self.dtype] < 2


FORMATS: dict[str, Format] = {dtype: Format(dtype) for dtype in DTYPES} | {
    "mxfp8": Format("fp8", 1 / 32, 32),  # OCP Microscaling Formats 1.0: a one-byte exponent for each 32
    "mxfp4": Format("fp4", 1 / 32, 32),
    "nvfp4": Format("fp4", 1 / 16, 16),  # an fp8 scale for each 16
}

_SPELLINGS = {
    "float32": "fp32",
    "float": "fp32",
    "f32": "fp32",
    "bfloat16": "bf16",
    "float16": "fp16",
    "half": "fp16",
    "f16": "fp16",
    "float8": "fp8",
    "e4m3": "fp8",
    "e5m2": "fp8",
    "i8": "int8",
    "float4": "fp4",
    "i4": "int4",
}


def usual_spelling(text: object) -> str:
    name = str(text).strip().lower()
    return _SPELLINGS.get(name, name)


def parse_dtype(text: object) -> DType:
    """The arithmetic type that `text` names, in any usual spelling."""
    name = usual_spelling(text)
    if name not in DTYPES:
        raise SandboxError(f"{text!r} is not a data type; use one of {', '.join(DTYPES)}")
    return cast(DType, name)
