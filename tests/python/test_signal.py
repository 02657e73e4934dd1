"""What sheaf.signal does with unusual and bad arguments."""

from typing import Any

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

from sheaf.signal import fftconvolve, istft, stft

GRID = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    "arguments",
    [
        ([1, 2, 3], [4, 5]),
        (np.array([1, 2, 3], "float32"), [4, 5]),
        (np.array([1, 2, 3], "float16"), np.array([4, 5], "float16")),
        (2.0, 3j),
        ([2.0], [3.0]),
        ([], [1.0]),
        (np.ones((0, 2), np.float32), np.ones((2, 2), np.float32)),
        (GRID[:1], GRID, "same"),
        (GRID[:1], GRID[:, :1], "valid"),
        (GRID, GRID, "full", 1),
        (np.ones((1,) * 31 + (4,)), np.ones((1,) * 31 + (3,))),
    ],
)
def test_fftconvolve_at_the_edges(arguments: tuple[Any, ...]) -> None:
    result, expected = fftconvolve(*arguments), scipy.signal.fftconvolve(*arguments)
    assert (type(result), result.dtype, result.shape) == (type(expected), expected.dtype, expected.shape)
    assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize(
    "arguments",
    [
        (GRID, GRID[0]),
        (GRID, 1.0),
        (GRID, GRID, "circular"),
        (GRID, GRID.T, "valid"),
        (GRID, GRID.T, "full", 0),
        (GRID, GRID, "full", ()),
        (GRID, GRID, "full", (0, 0)),
        (GRID, GRID, "full", 2),
        (GRID, GRID, "full", [[0]]),
    ],
)
def test_fftconvolve_refuses_as_scipy_does(arguments: tuple[Any, ...]) -> None:
    for function in (scipy.signal.fftconvolve, fftconvolve):
        with pytest.raises(ValueError):
            function(*arguments)


def test_the_short_time_fft_is_scipys() -> None:
    x, window = np.random.default_rng(1).standard_normal((2, 1000)), scipy.signal.get_window("hann", 64)
    _, _, expected = scipy.signal.stft(
        x, window=window, nperseg=64, noverlap=48, nfft=80, boundary="even", padded=False
    )
    spectra = stft(x, window, 16, 80, center=True)
    assert_allclose(spectra, window.sum() * expected.swapaxes(1, 2), atol=1e-12)
    assert_allclose(istft(spectra, window, 16, 80, center=True), x[:, :992], atol=1e-12)


def test_short_time_refusals() -> None:
    x, window, spectra = np.ones(16), np.ones(4), np.ones((2, 3), complex)
    for function, data in ((stft, x), (istft, spectra)):
        for arguments, error, words in (
            ((window, 0), ValueError, "hop"),
            ((window, 1.5), TypeError, "integer"),
            ((window, 1, 3), ValueError, "nfft"),
            ((window, 1, 2**70), ValueError, "shape"),
            (([], 1), ValueError, "window"),
            ((np.ones((2, 2)), 1), ValueError, "window"),
            ((window + 1j, 1), TypeError, "real"),
        ):
            with pytest.raises(error, match=words):
                function(data, *arguments)
    with pytest.raises(TypeError, match="real"):
        stft(x + 1j, window, 1)
    for short, center in ((x[:3], False), (x[:2], True), (1.0, False)):
        with pytest.raises(ValueError, match="samples"):
            stft(short, window, 1, center=center)
    for wrong in (spectra[0], spectra[:0], spectra.T):
        with pytest.raises(ValueError, match="frames, 3"):
            istft(wrong, window, 1)
