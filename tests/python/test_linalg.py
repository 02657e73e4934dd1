"""Failures and refusals in sheaf.linalg."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.stats
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

from sheaf import linalg
from tests.python.cases import Array, Dice, adjoint

ON_ONE_STACK: list[Callable[..., Any]] = [linalg.cholesky, linalg.cholesky_ex, linalg.cho_inverse, linalg.cho_logdet]
SOLVES: list[Callable[..., Any]] = [linalg.solve_pos, linalg.cho_solve, linalg.solve_triangular]


def identities(*batch: int) -> Array:
    """With gaps, so that the batch axes cannot be joined."""
    return np.tile(np.eye(3), (*(extent + 1 for extent in batch), 1, 1))[tuple(map(slice, batch))]


@pytest.mark.parametrize(
    ("batch", "bad", "words"),
    [
        ((), (), "Matrix is"),
        ((9,), (4,), "index 4 is"),
        ((9, 2), (3, 1), r"\(3, 1\)"),
        ((2, 9, 3), (0, 7, 2), "0, 7, 2"),
    ],
)
@pytest.mark.parametrize("value", [0, -0.0, -1, np.nan])
def test_a_failure_names_the_first_bad_matrix(batch: Any, bad: Any, words: str, value: float) -> None:
    a, b = identities(*batch), np.ones(3)
    a[bad][1, 1] = a[(-1,) * len(batch)][1, 1] = value
    calls: list[Callable[[], Any]]
    calls = [lambda: linalg.cholesky(a), lambda: linalg.solve_pos(a, b), lambda: linalg.gaussian_logpdf([b], b, a)]
    if value == 0:
        calls += [lambda: linalg.solve_triangular(a, b), lambda: linalg.solve_triangular(a.astype(np.complex64), b)]
    for call in calls:
        with pytest.raises(LinAlgError, match=words):
            call()

    expected = np.zeros(batch, np.int32)
    expected[bad] = expected[(-1,) * len(batch)] = 2
    for out in (None, identities(*batch)):
        factor, info = linalg.cholesky_ex(a, out=out)
        assert_array_equal(info, expected, strict=True)
        assert np.all(factor[expected == 0] == np.eye(3)) and (out is None or factor is out)


@pytest.mark.parametrize("function", ON_ONE_STACK + SOLVES)
def test_refusals_are_numpys(function: Callable[..., Any]) -> None:
    others = [np.ones(3)] if function in SOLVES else []
    for a, error in (
        (np.ones(3), LinAlgError),
        (1.0, LinAlgError),
        (np.ones((3, 4)), LinAlgError),
        (np.eye(3, dtype=np.float16), TypeError),
        (np.eye(3, dtype=np.longdouble), TypeError),
    ):
        with pytest.raises(error):
            np.linalg.cholesky(a)
        with pytest.raises(error):
            function(a, *others)


def test_shapes_that_do_not_suit() -> None:
    a = identities(2)
    for function in [*SOLVES, linalg.matmul]:
        for b in (np.ones(4), np.ones((2, 3)), np.ones((4, 3, 1)), 1.0):
            with pytest.raises(ValueError, match="shape"):
                function(a, b)
    for x, mean in ((a[0, 0], a[0, 0]), (a, np.ones(4)), (a, 0.0), (np.ones((5, 4)), a[0, 0]), (a, np.ones((5, 3)))):
        with pytest.raises(ValueError, match="shape"):
            linalg.gaussian_logpdf(x, mean, a)
    with pytest.raises(ValueError, match="shape"):
        linalg.gram(np.ones(3))
    with pytest.raises(ValueError, match="shape"):
        linalg.cholesky(a, shift=np.ones(3))
    with pytest.raises(TypeError, match="real"):
        linalg.cholesky(a, shift=1j)
    with pytest.raises(ValueError, match="trans"):
        linalg.solve_triangular(a, a, trans="H")  # type: ignore[arg-type]


def test_one_array_as_every_operand() -> None:
    original = Dice("alias").positive_definite([20], 5).astype(complex)
    for function, expected in ((linalg.solve_pos, np.eye(5)), (linalg.matmul, original @ original)):
        a = original.copy()
        assert_allclose(function(a, a, out=a) - expected, 0, atol=1e-12)


def test_hermitian_results_are_exactly_so() -> None:
    dice = Dice("hermitian")
    product = linalg.gram(dice.values([7, 30, 9], "complex128"))
    for matrices in (product, linalg.cho_inverse(linalg.cholesky(product))):
        assert_array_equal(matrices, adjoint(matrices))


def test_a_mixture_against_scipy() -> None:
    dice = Dice("mixture")
    x, means = dice.values([300, 6], "float64"), dice.values([4, 6], "float64")
    covs = linalg.gram(dice.values([4, 20, 6], "float64"))
    expected = [scipy.stats.multivariate_normal(mean, cov).logpdf(x) for mean, cov in zip(means, covs, strict=True)]
    assert_allclose(linalg.gaussian_logpdf(x, means, covs), expected, rtol=1e-12)


def test_a_determinant_that_overflows() -> None:
    assert_allclose(linalg.cho_logdet(1e150 * np.eye(40)), 40 * np.log(1e300))
