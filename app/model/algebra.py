"""Products over the terms, as plain loops of a fixed length that the compiler vectorises."""

from app.model.compiled import Floats, inner
from app.model.state import TERMS


@inner
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(TERMS):
        total += left[i] * right[i]
    return total


@inner
def multiply(product: Floats, symmetric: Floats, vector: Floats) -> float:
    """Set `product` to `symmetric @ vector`, and return `vector @ product`."""
    for j in range(TERMS):
        product[j] = 0.0
    for i in range(TERMS):
        scale = vector[i]
        for j in range(TERMS):
            product[j] += scale * symmetric[i, j]
    return dot(vector, product)


@inner
def add_outer(matrix: Floats, scale: float, left: Floats, right: Floats) -> None:
    for i in range(TERMS):
        row_scale = scale * left[i]
        for j in range(TERMS):
            matrix[i, j] += row_scale * right[j]
