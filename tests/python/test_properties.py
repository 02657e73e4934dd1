"""Every function agrees with SciPy or NumPy, on any layout and with any `out`."""

import numpy as np
import pytest

from tests.python.cases import GENERATORS, cases

each_function = pytest.mark.parametrize("name", GENERATORS)


@each_function
def test_results(name: str) -> None:
    for case, dice in cases(name, 100):
        before = [array.copy() for array in case.arrays]
        first = case.function(*case.arrays, **case.keywords)
        case.check(first)
        # The second call finds its program in the cache.
        np.testing.assert_array_equal(case.function(*case.arrays, **case.keywords), first)

        out = dice.laid_out(np.full_like(case.expected, np.nan))
        assert case.function(*case.arrays, **case.keywords, out=out) is out
        case.check(out)
        for array, kept in zip(case.arrays, before, strict=True):
            np.testing.assert_array_equal(array, kept)


@each_function
def test_out_that_overlaps_an_input(name: str) -> None:
    for case, dice in cases(name, 40):
        which = dice.number(0, len(case.arrays) - 1)
        given, expected = case.arrays[which], np.asarray(case.expected)
        memory = np.zeros(given.nbytes + expected.nbytes + 64, np.uint8)
        shared = np.ndarray(given.shape, given.dtype, memory, dice.pick(0, 0, 32))
        out = np.ndarray(expected.shape, expected.dtype, memory, dice.pick(0, 0, 16))
        shared[...] = given
        case.function(*case.arrays[:which], shared, *case.arrays[which + 1 :], **case.keywords, out=out)
        case.check(out)


@each_function
def test_another_byte_order_and_unaligned_data(name: str) -> None:
    for case, dice in cases(name, 5):

        def awkward(values: np.ndarray, swapped: bool) -> np.ndarray:
            records = np.zeros(values.shape, [("tag", "u1"), ("value", values.dtype)])
            records["value"] = values
            return np.array(values, values.dtype.newbyteorder()) if swapped else records["value"]

        arrays = [awkward(array, dice.pick(True, False)) for array in case.arrays]
        case.check(case.function(*arrays, **case.keywords))
        out = awkward(np.zeros_like(case.expected), dice.pick(True, False))
        assert case.function(*arrays, **case.keywords, out=out) is out
        case.check(out.astype(case.expected.dtype))


@each_function
def test_a_bad_out_is_refused_and_left_alone(name: str) -> None:
    for case, _ in cases(name, 5):
        shape, dtype = case.expected.shape, case.expected.dtype
        if case.expected.size < 2:
            continue
        read_only = np.ones(shape, dtype)
        read_only.flags.writeable = False
        repeating = np.lib.stride_tricks.as_strided(np.ones(1, dtype), shape, (0,) * len(shape))
        for out, error in (
            (np.ones(shape, dtype)[..., 1:], ValueError),
            (np.ones((2, *shape), dtype), ValueError),
            (read_only, ValueError),
            (repeating, ValueError),
            (np.ones(shape, int), TypeError),
            (np.ones(shape).tolist(), TypeError),
            *([(np.ones(shape), TypeError)] if dtype.kind == "c" else []),
        ):
            with pytest.raises(error):
                case.function(*case.arrays, **case.keywords, out=out)
            assert np.all(np.asarray(out) == 1)
