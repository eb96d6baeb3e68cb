"""Products of vectors and matrices over the terms."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from app.model.kernels.compiled import Floats, inner
from app.model.records import TERMS


@inner
def multiply(product: Floats, symmetric: Floats, vector: Floats) -> float:
    """Set `product` to `symmetric @ vector`, and return `vector @ product`."""
    total = 0.0
    for i in range(TERMS):
        product[i] = 0.0
    for i in range(TERMS):
        _add_scaled(product, vector[i], symmetric[i])
    for i in range(TERMS):
        total += vector[i] * product[i]
    return total


@inner
def add_outer(matrix: Floats, scale: float, left: Floats, right: Floats) -> None:
    for i in range(TERMS):
        _add_scaled(matrix[i], scale * left[i], right)


def _emit_add_scaled(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """`target += scale * source` as vector instructions, which numba would not emit by itself."""
    vector = ir.VectorType(ir.DoubleType(), TERMS)
    target, source = (
        builder.bitcast(
            context.make_array(signature.args[i])(context, builder, arguments[i]).data,
            vector.as_pointer(),
        )
        for i in (0, 2)
    )
    scales = ir.Constant(vector, ir.Undefined)
    for lane in range(TERMS):
        scales = builder.insert_element(scales, arguments[1], ir.IntType(32)(lane))
    scaled = builder.fmul(scales, builder.load(source, align=8))
    builder.store(builder.fadd(builder.load(target, align=8), scaled), target, align=8)


def _type_add_scaled(context: Any, target: Any, scale: Any, source: Any) -> Any:
    if all(array.dtype == types.float64 and array.layout == "C" for array in (target, source)):
        return types.void(target, types.float64, source), _emit_add_scaled
    return None


_add_scaled: Any = intrinsic(_type_add_scaled)
