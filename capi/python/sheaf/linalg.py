"""Stacks of small positive definite matrices: the Cholesky factor, and what is computed with it.

The last two axes of an array are its matrices, and the leading ones broadcast as in NumPy. A right-hand side `b` is as
in numpy.linalg.solve: one vector if it has one axis, and otherwise a stack of matrices. A factor is lower, with
a = L @ L^H, unless `upper` says that a = U^H @ U; only that triangle is read. A failure raises LinAlgError, which names
the index of the first bad matrix.

Arrays are of NumPy, PyTorch, JAX or CuPy, or anything that NumPy converts, and the result is of the same kind. `out` is
an array of the result's shape to write it to; it may be an input, or overlap one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.linalg import LinAlgError

from sheaf import _constants as c
from sheaf._batches import execute_on_stacks, zero_upper_triangle
from sheaf._call import call
from sheaf._libraries import Array, Input
from sheaf._recipe import Recipe, operation
from sheaf._view import Dtype, View, broadcast_shapes, common_dtype

__all__ = [
    "cho_inverse",
    "cho_logdet",
    "cho_solve",
    "cholesky",
    "cholesky_ex",
    "gaussian_logpdf",
    "gram",
    "matmul",
    "solve_pos",
    "solve_triangular",
]

_NOT_POSITIVE_DEFINITE = "is not positive definite"
_TRANS = {"N": c.OP_NONE, "T": c.OP_TRANSPOSE, "C": c.OP_CONJ_TRANSPOSE}
_TRANS_BY_NUMBER: dict[object, int] = dict(enumerate(_TRANS.values()))
# The logarithm of the normalising constant of one real and of one complex standard normal variable.
_LOG_NORMALISERS = np.log([2 * math.pi, math.pi])


def _dtype_for(*views: View) -> Dtype:
    for view in views:
        if view.dtype.bytes == 2:
            raise TypeError(f"array type {view.dtype.name} is unsupported in linalg")
    return common_dtype(*views)


def _check_square(a: View) -> None:
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")


def _triangle(upper: Any) -> int:
    return c.UPPER if upper else c.LOWER


def _posdef(
    recipe: Recipe, flags: int, triangle: int, batch: Sequence[int], info: View | None = None, **stacks: View | None
) -> None:
    """`stacks` have the names of sheaf_posdef_desc."""
    names = ("a", "b", "shift", "mean", "log_determinant", "quadratic_form", "inverse")
    create = partial(recipe.handle.posdef, flags | c.BROADCAST, triangle)
    execute_on_stacks(recipe, create, batch, [stacks.get(name) for name in names], info)


def _factor_and_check(recipe: Recipe, batch: Sequence[int], **stacks: View | None) -> None:
    info = recipe.temporary(batch, Dtype.int32)
    _posdef(recipe, c.KEEP_MATRIX, c.LOWER, batch, info, **stacks)
    recipe.inspect(info, batch, _NOT_POSITIVE_DEFINITE)


@operation
def _cholesky(recipe: Recipe, a: View, *rest: Any) -> None:
    *shifts, upper, returns_info = rest
    _check_square(a)
    dtype = _dtype_for(a)
    if any(shift.dtype.is_complex for shift in shifts):
        raise TypeError("shift must be real")
    batch = broadcast_shapes(a.shape[:-2], *(shift.shape for shift in shifts))
    factor = recipe.copy(recipe.result((*batch, *a.shape[-2:]), dtype, over=a), a)
    shift = recipe.converted(shifts[0], dtype.precision).as_matrices() if shifts else None
    info = recipe.temporary(batch, Dtype.int32)
    _posdef(recipe, 0, _triangle(upper), batch, info, a=factor, shift=shift)
    zero_upper_triangle(recipe, factor.transposed() if upper else factor)
    if returns_info:
        recipe.returns(info)
    else:
        recipe.inspect(info, batch, _NOT_POSITIVE_DEFINITE)


def cholesky(a: Input, *, upper: bool = False, shift: Input | None = None, out: Array = None) -> Array:
    """The Cholesky factor of a + shift*I, with zeros in its other triangle, as numpy.linalg.cholesky.

    `shift` is one real number, or an array of them that broadcasts with the leading axes of `a`.

    >>> sheaf.linalg.cholesky([[3, 2], [2, 1]], shift=1)
    array([[2., 0.],
           [1., 1.]])
    """
    return call(_cholesky, (upper, False), (a,) if shift is None else (a, shift), out)


def cholesky_ex(a: Input, *, upper: bool = False, shift: Input | None = None, out: Array = None) -> tuple[Array, Array]:
    """As `cholesky`, but it returns (factor, info), and raises nothing for a bad matrix. `out` is for the factor.

    `info` is 0 for a good matrix, and otherwise the order of its first leading minor that is not positive definite.

    >>> factor, info = sheaf.linalg.cholesky_ex([[[4, 2], [2, 2]], [[1, 2], [2, 1]]])
    >>> info
    array([0, 2], dtype=int32)
    """
    factor, info = call(_cholesky, (upper, True), (a,) if shift is None else (a, shift), out)
    return factor, info


def _start_solve(recipe: Recipe, a: View, b: View) -> tuple[tuple[int, ...], View, View]:
    """Returns the batch, `a` in the result's type, and the result as matrices, which hold `b`."""
    _check_square(a)
    own_axes = b.shape[-2:]
    if own_axes[:1] != a.shape[-1:]:
        raise ValueError(f"b has the shape {b.shape}, which does not suit matrices of order {a.shape[-1]}")
    batch, dtype = broadcast_shapes(a.shape[:-2], b.shape[:-2]), _dtype_for(a, b)
    x = recipe.copy(recipe.result((*batch, *own_axes), dtype, over=b), b)
    return batch, recipe.converted(a, dtype), x.with_new_axis(-1) if b.ndim == 1 else x


@operation
def _solve_pos(recipe: Recipe, a: View, b: View) -> None:
    batch, a, x = _start_solve(recipe, a, b)
    _factor_and_check(recipe, batch, a=a, b=x)


def solve_pos(a: Input, b: Input, *, out: Array = None) -> Array:
    """Solves a @ x = b for positive definite `a`, of which the lower triangle is read.

    >>> sheaf.linalg.solve_pos([[4, 2], [2, 2]], [8, 6])
    array([1., 2.])
    """
    return call(_solve_pos, (), (a, b), out)


@operation
def _cho_solve(recipe: Recipe, factor: View, b: View, upper: Any) -> None:
    batch, factor, x = _start_solve(recipe, factor, b)
    _posdef(recipe, c.FACTORED, _triangle(upper), batch, a=factor, b=x)


def cho_solve(factor: Input, b: Input, *, upper: bool = False, out: Array = None) -> Array:
    """Solves a @ x = b, given the Cholesky factor of `a`.

    >>> sheaf.linalg.cho_solve([[2, 0], [1, 1]], [8, 6])
    array([1., 2.])
    """
    return call(_cho_solve, (upper,), (factor, b), out)


@operation
def _solve_triangular(recipe: Recipe, a: View, b: View, upper: Any, trans: Any, unit_diagonal: Any) -> None:
    op = _TRANS.get(trans, _TRANS_BY_NUMBER.get(trans))
    if op is None:
        raise ValueError(f"trans is {trans!r}, but must be 'N', 'T' or 'C', or 0, 1 or 2")
    _check_square(a)
    if not unit_diagonal:
        diagonals = a.diagonal_blocks(1).take_axes(range(a.ndim - 1))
        gathered = recipe.copy(recipe.temporary(diagonals.shape, _dtype_for(a)), diagonals)
        recipe.inspect(gathered, a.shape[:-2], "is singular")
    batch, a, x = _start_solve(recipe, a, b)
    diagonal = c.UNIT_DIAGONAL if unit_diagonal else c.NON_UNIT_DIAGONAL
    create = partial(recipe.handle.triangular, c.BROADCAST, _triangle(upper), op, diagonal)
    execute_on_stacks(recipe, create, batch, [a, x])


def solve_triangular(
    a: Input,
    b: Input,
    *,
    upper: bool = False,
    trans: Literal["N", "T", "C", 0, 1, 2] = "N",
    unit_diagonal: bool = False,
    out: Array = None,
) -> Array:
    """Solves a @ x = b for triangular `a`; or with its transpose ("T"), or its conjugate transpose ("C").

    With `unit_diagonal`, the diagonal is taken to be ones. Otherwise a zero on it raises LinAlgError.

    >>> sheaf.linalg.solve_triangular([[2, 0], [1, 1]], [4, 2], trans="T")
    array([1., 2.])
    """
    return call(_solve_triangular, (upper, trans, unit_diagonal), (a, b), out)


@operation
def _cho_inverse(recipe: Recipe, factor: View, upper: Any) -> None:
    _check_square(factor)
    inverse = recipe.result(factor.shape, _dtype_for(factor), over=factor)
    flags = recipe.flags(factor, inverse) | c.FACTORED | c.BOTH_TRIANGLES
    _posdef(recipe, flags, _triangle(upper), factor.shape[:-2], a=factor, inverse=inverse)


def cho_inverse(factor: Input, *, upper: bool = False, out: Array = None) -> Array:
    """The whole inverse of `a`, given its Cholesky factor.

    >>> sheaf.linalg.cho_inverse([[2, 0], [1, 1]])
    array([[ 0.5, -0.5],
           [-0.5,  1. ]])
    """
    return call(_cho_inverse, (upper,), (factor,), out)


@operation
def _cho_logdet(recipe: Recipe, factor: View, upper: Any) -> None:
    _check_square(factor)
    result = recipe.result(factor.shape[:-2], _dtype_for(factor).precision)
    _posdef(recipe, c.FACTORED, _triangle(upper), result.shape, a=factor, log_determinant=result.as_matrices())


def cho_logdet(factor: Input, *, upper: bool = False, out: Array = None) -> Array:
    """log(det(a)), given the Cholesky factor of `a`. It does not overflow where the determinant would.

    >>> np.exp(sheaf.linalg.cho_logdet([[[2, 0], [1, 1]], [[3, 0], [0, 1]]]))
    array([4., 9.])
    """
    return call(_cho_logdet, (upper,), (factor,), out)


@operation
def _gaussian_logpdf(recipe: Recipe, x: View, mean: View, cov: View, log_normalisers: View) -> None:
    _check_square(cov)
    n, dtype = cov.shape[-1], _dtype_for(x, mean, cov)
    if x.ndim < 2 or x.shape[-1] != n or mean.shape[-1:] != (n,):
        raise ValueError(f"x and mean have the shapes {x.shape} and {mean.shape}, not (..., k, {n}) and (..., {n})")
    batch = broadcast_shapes(x.shape[:-2], mean.shape[:-1], cov.shape[:-2])
    result = recipe.result((*batch, x.shape[-2]), dtype.precision).with_new_axis(-2)
    constants = recipe.temporary(batch, dtype.precision).as_matrices()
    x, mean, cov = (recipe.converted(view, dtype) for view in (x, mean, cov))
    _factor_and_check(
        recipe, batch, a=cov, b=x.transposed(), mean=mean.with_new_axis(-1), log_determinant=constants,
        quadratic_form=result,
    )  # fmt: skip

    def add_to(target: View, alpha: float, beta: float, term: View) -> None:
        create = partial(recipe.handle.add, c.BROADCAST | c.IN_PLACE, alpha, beta)
        execute_on_stacks(recipe, create, batch, [target, term.broadcast_to(target.shape), target])

    # The result is -(form + log det + n*log(2 pi))/2, or for complex variables -(form + log det + n*log pi).
    log_normaliser = log_normalisers.sliced(0, int(dtype.is_complex), None).take_axes([])
    add_to(constants, 1, n, recipe.converted(log_normaliser, dtype.precision))
    scale = -1 if dtype.is_complex else -0.5
    add_to(result, scale, scale, constants)


def gaussian_logpdf(x: Input, mean: Input, cov: Input, *, out: Array = None) -> Array:
    """The log-density of k points under each of a stack of normal distributions.

    `x` is (..., k, n), `mean` (..., n) and `cov` (..., n, n), and the result is (..., k). So one `x` of (k, n) serves
    all components of a mixture. The lower triangle of `cov` is read. Complex data is taken as circularly symmetric.

    >>> sheaf.linalg.gaussian_logpdf([[0], [1], [2]], mean=[[0], [2]], cov=[[1]]).round(2)
    array([[-0.92, -1.42, -2.92],
           [-2.92, -1.42, -0.92]])
    """
    return call(_gaussian_logpdf, (), (x, mean, cov, _LOG_NORMALISERS), out)


@operation
def _matmul(recipe: Recipe, a: View, b: View) -> None:
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-2:][0]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} do not suit a matrix product")
    batch, dtype = broadcast_shapes(a.shape[:-2], b.shape[:-2]), _dtype_for(a, b)
    product = recipe.result((*batch, *a.shape[-2:-1], *b.shape[-2:][1:]), dtype)
    if b.ndim == 1:
        b, product = b.with_new_axis(-1), product.with_new_axis(-1)
    if a.ndim == 1:
        a, product = a.with_new_axis(-2), product.with_new_axis(-2)
    create = partial(recipe.handle.product, c.BROADCAST, c.OP_NONE, 0)
    execute_on_stacks(recipe, create, batch, [recipe.converted(a, dtype), recipe.converted(b, dtype), product])


def matmul(a: Input, b: Input, *, out: Array = None) -> Array:
    """a @ b, as numpy.matmul, for floating-point types. It is for stacks of small matrices.

    >>> sheaf.linalg.matmul([[[1, 2], [3, 4]], [[0, 1], [1, 0]]], [1, 10])
    array([[21., 43.],
           [10.,  1.]])
    """
    return call(_matmul, (), (a, b), out)


@operation
def _gram(recipe: Recipe, a: View) -> None:
    if a.ndim < 2:
        raise ValueError(f"a has the shape {a.shape}, but must have at least two axes")
    product = recipe.result((*a.shape[:-2], a.shape[-1], a.shape[-1]), _dtype_for(a))
    create = partial(recipe.handle.product, c.BROADCAST | c.BOTH_TRIANGLES, c.OP_CONJ_TRANSPOSE, c.LOWER)
    execute_on_stacks(recipe, create, a.shape[:-2], [a, a, product])


def gram(a: Input, *, out: Array = None) -> Array:
    """a^H @ a, which is exactly Hermitian, at half the cost of a product.

    >>> sheaf.linalg.gram([[1, 0], [1, 1], [1, 2]])
    array([[3., 3.],
           [3., 5.]])
    """
    return call(_gram, (), (a,), out)
