"""What sheaf.fft does at the edges of SciPy's rules."""

import inspect
import itertools
import tracemalloc
from typing import Any

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal

import sheaf
from tests.python.cases import TRANSFORMS, Dice, cases

each_transform = pytest.mark.parametrize("name", TRANSFORMS)
GRID = np.arange(12.0).reshape(3, 4)


def assert_same_outcome(name: str, *arguments: Any, **keywords: Any) -> None:
    try:
        expected = getattr(scipy.fft, name)(*arguments, **keywords)
    except Exception as error:
        with pytest.raises(type(error)):
            getattr(sheaf.fft, name)(*arguments, **keywords)
        return
    result = getattr(sheaf.fft, name)(*arguments, **keywords)
    assert (result.shape, result.dtype) == (np.shape(expected), np.asarray(expected).dtype), (arguments, keywords)
    assert_allclose(result, expected, atol=1e-4)


def test_every_transform_of_scipy_is_there() -> None:
    theirs = {name for name in scipy.fft.__all__ if "norm" in inspect.signature(getattr(scipy.fft, name)).parameters}
    assert set(TRANSFORMS) == theirs


@each_transform
def test_signature(name: str) -> None:
    def parameters(module: Any) -> list[tuple[Any, ...]]:
        return [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]

    assert parameters(sheaf.fft) == [*parameters(scipy.fft), ("out", inspect.Parameter.KEYWORD_ONLY, None)]


@each_transform
def test_unusual_inputs(name: str) -> None:
    odd_strides = np.ones((3, 4), "c16,f8")["f0"]
    inputs = [GRID.tolist(), GRID > 4, GRID.astype(np.int32), GRID.astype(np.uint8), GRID.astype(object), GRID + 1j]
    inputs += [np.ma.array(GRID), GRID.data, odd_strides, np.ones((3, 1)), np.ones((0, 3, 4)), np.ones((3, 0))]
    for x in [*inputs, [], 2.0, np.array(2.0), np.float32(2), "text", [[1], [2, 3]]]:
        if not (name in ("irfftn", "hfftn", "irfft2", "hfft2") and isinstance(x, list)):
            assert_same_outcome(name, x)


@each_transform
def test_unusual_arguments(name: str) -> None:
    options: dict[str, list[Any]] = {
        "norm": [None, "nonsense", 1, ["ortho"]],
        "workers": [0, -100_000, 100_000, np.int64(2), 1.5],
        "n": [-1, 1, 2.0, True, np.int8(5), np.array(5), "3", 2**62, 2**70],
        "axis": [2, -3, 0.0, np.int64(0), None],
        "s": [3, (), (0, 2), (-1, 3), (-2, 3), (2, 2, 2), (2.0, 2.0), np.array([5, 2]), range(2, 4), (None, 2)],
        "axes": [0, (), (0, 0), (0, -2), (2,), (-3,), (0.0,), None, np.array([1, 0]), {1}],
        "type": [0, 5, 1, np.int64(3), 2.5],
        "plan": ["a plan"],
    }
    for keyword in options.keys() & inspect.signature(getattr(scipy.fft, name)).parameters:
        for value in options[keyword]:
            # The first call puts the usual program in the cache, where the unusual one must not find it.
            getattr(sheaf.fft, name)(GRID)
            assert_same_outcome(name, GRID, **{keyword: value})


def test_edges() -> None:
    assert_same_outcome("fft", np.ones((3, 0)), n=4)
    assert_same_outcome("irfft", np.ones((3, 0), complex), n=4)
    assert_same_outcome("dct", np.ones((3, 0)), n=4)
    assert_same_outcome("dct", [1.0], type=1)
    assert_same_outcome("fftn", [1, 2], axes=())
    assert_same_outcome("fft", np.ones((1,) * 40 + (4,)))
    assert_same_outcome("fftn", np.arange(32.0).reshape((2,) * 5))
    assert_same_outcome("fftn", np.ones((1,) * 40 + (4,)))
    for n, length in itertools.product(range(1, 6), repeat=2):
        assert_same_outcome("ifft", np.arange(length), n=n)


def test_the_spectrum_of_real_data_is_exactly_hermitian() -> None:
    spectrum = sheaf.fft.fft(Dice("hermitian").values([5, 100], "float64"))
    assert_array_equal(spectrum[:, 1:], spectrum[:, :0:-1].conj())


@each_transform
def test_overwrite_x(name: str) -> None:
    for case, dice in cases(name, 20):
        # A read-only input is not written, whatever the caller allows.
        kept = case.arrays[0].copy()
        case.check(case.function(case.arrays[0], overwrite_x=True, **case.keywords))
        assert_array_equal(case.arrays[0], kept)
        case.check(case.function(dice.laid_out(kept), overwrite_x=True, **case.keywords))


def test_overwrite_x_needs_no_new_array() -> None:
    x = GRID + 0j
    assert sheaf.fft.fft2(x, overwrite_x=True) is x


def test_a_view_is_not_copied() -> None:
    view = np.ones((1024, 1536))[::-2, ::3]
    tracemalloc.start()
    try:
        sheaf.fft.rfft2(view, (4, 4))
        sheaf.fft.dctn(np.broadcast_to(view[0], view.shape), s=(4, 4))
        assert tracemalloc.get_traced_memory()[1] < view.nbytes / 8
    finally:
        tracemalloc.stop()


def test_a_result_is_an_ordinary_array() -> None:
    for count in (8, 1 << 12, 1 << 20):
        result = sheaf.fft.ifft(np.ones(count, complex))
        assert result.flags.owndata and result.flags.c_contiguous and result.flags.writeable
        result.resize(2 * count, refcheck=False)
        assert_allclose(result, np.arange(2 * count) == 0, atol=1e-15)


def test_out_may_have_another_type() -> None:
    for dtype in (np.float16, np.float32, np.complex64, np.longdouble):
        assert_allclose(sheaf.fft.dct(GRID, out=np.ones(GRID.shape, dtype)), scipy.fft.dct(GRID), rtol=1e-3, atol=1e-6)


def test_next_fast_len() -> None:
    for real, target in itertools.product((False, True), (0, 1, 7, 1021, 10**9 + 7)):
        assert target <= sheaf.fft.next_fast_len(target, real=real) <= 1.2 * target + 1
    for bad, error in ((-1, ValueError), (2**62, ValueError), (1.5, TypeError)):
        with pytest.raises(error):
            sheaf.fft.next_fast_len(bad)  # type: ignore[arg-type]


def test_backend(monkeypatch: pytest.MonkeyPatch) -> None:
    long_double = GRID.astype(np.longdouble)
    with pytest.raises(TypeError, match="does not compute"):
        sheaf.fft.fft(long_double)
    with scipy.fft.set_backend(sheaf.fft.backend):
        assert scipy.fft.fft(long_double).dtype == np.clongdouble
        assert scipy.fft.fht(GRID, 1.0, 0.0).shape == GRID.shape
    with scipy.fft.set_backend(sheaf.fft.backend, only=True):
        assert_array_equal(scipy.fft.dctn(x=GRID, type=3), sheaf.fft.dctn(GRID, 3))
        with pytest.raises(NotImplementedError):
            scipy.fft.fft(long_double)

        monkeypatch.setattr(sheaf.fft, "call", lambda _, options, *arrays: options[5] or "default")
        assert scipy.fft.fft(GRID) == "default"
        with scipy.fft.set_workers(3):
            assert [scipy.fft.fft(GRID), scipy.fft.fft(GRID, workers=2)] == [3, 2]
            assert scipy.fft.fft(GRID, None, -1, None, False, 2) == 2
