"""sheaf.copyto against numpy.copyto."""

import itertools
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sheaf
from tests.python.cases import FLOATING, Dice

DTYPES = ["float16", *FLOATING, "bool", "int16", "int32", "int64", ">f8", "longdouble", "object"]


@pytest.mark.parametrize(("to", "source"), list(itertools.product(DTYPES, DTYPES)))
def test_any_types_and_layouts(to: str, source: str) -> None:
    dice = Dice(to + source)
    for _ in range(12):
        shape = [dice.pick(extent, *[extent] * 20, 0) for extent in dice.shape(dice.number(0, 6), 5)]
        values = dice.values([dice.pick(1, extent, extent) for extent in shape[dice.pick(0, 0, 1) :]], source)
        src, dst = dice.input(values), dice.laid_out(np.zeros(shape, to))
        expected = dst.copy()
        if np.can_cast(source, to, "same_kind"):
            np.copyto(expected, src)
            sheaf.copyto(dst, src)
        else:
            with pytest.raises(TypeError):
                sheaf.copyto(dst, src)
        assert_array_equal(dst, expected)


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64", "V16"])
def test_integers_keep_every_bit(dtype: str) -> None:
    """Among them are the patterns of signalling NaNs and of subnormal numbers."""
    src = np.frombuffer(np.random.default_rng(1).bytes(16 * 300 * 70), dtype).reshape(300, -1)
    dst = np.empty(src.shape[::-1], dtype)
    sheaf.copyto(dst, src.T)
    assert dst.tobytes() == src.T.tobytes()


def test_shared_memory() -> None:
    views: list[Any] = [np.transpose, np.flip, lambda a: a[:1], lambda a: a.imag.T, lambda a: a]
    for view in views:
        a = Dice("shared").values([40, 40], "complex128")
        expected = np.broadcast_to(view(a), a.shape).copy()
        sheaf.copyto(a, view(a))
        assert_array_equal(a, expected)


def test_other_sources() -> None:
    for src in (2, 2.5, [1, 2], np.ones((1, 1, 1, 2)), np.ma.array([3.0, 4.0])):
        dst, expected = np.zeros((2, 2, 2))
        np.copyto(expected, src)
        sheaf.copyto(dst, src)
        assert_array_equal(dst, expected)


@pytest.mark.parametrize("dtype", [float, int])
def test_refusals(dtype: type) -> None:
    ones: Any = np.ones((2, 2), dtype)
    for dst, src, error in (
        (ones.copy(), np.ones(3, dtype), ValueError),
        (ones.copy(), np.ones((2, 2, 2), dtype), ValueError),
        (np.broadcast_to(ones, (2, 2)), 2 * ones, ValueError),
        (ones.tolist(), ones, TypeError),
        (None, ones, TypeError),
    ):
        for function in (np.copyto, sheaf.copyto):
            with pytest.raises(error):
                function(dst, src)  # type: ignore[arg-type]


def test_a_view_of_some_fields_leaves_the_others_alone() -> None:
    records = np.zeros(2, "i4,i4")
    sheaf.copyto(records[["f0"]], np.ones(2, "i4,i4")[["f0"]])
    assert records.tolist() == [(1, 0), (1, 0)]
