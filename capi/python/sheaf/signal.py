"""Convolution and the short-time FFT.

Arrays are of NumPy, PyTorch, JAX or CuPy, or anything that NumPy converts, and the result is of the same kind. `out` is
an array of the result's shape to write it to; it may overlap an input.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

from sheaf import _constants as c
from sheaf._call import call
from sheaf._libraries import Array, Input
from sheaf._recipe import Recipe, operation, table_bytes
from sheaf._transforms import checked_axes
from sheaf._view import Dtype, View, common_dtype

__all__ = ["fftconvolve", "istft", "stft"]

_MODES = {"full": c.CONVOLVE_FULL, "same": c.CONVOLVE_SAME, "valid": c.CONVOLVE_VALID}


def _convolved_extent(mode: str, n: int, m: int) -> int:
    return {"full": n + m - 1, "same": n, "valid": abs(n - m) + 1}[mode]


@operation
def _convolution(recipe: Recipe, x: View, kernel: View, mode: Any, axes: Any) -> None:
    if x.ndim != kernel.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    if x.size == 0 or kernel.size == 0:
        recipe.result((0,), Dtype.float64)
        return
    listed = checked_axes(x, axes) if x.ndim > 0 else []
    if x.ndim > 0 and not listed:
        raise ValueError("when provided, axes cannot be empty")
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError("acceptable mode flags are 'valid', 'same', or 'full'")
    extents = list(zip(x.shape, kernel.shape, strict=True))
    # Where either operand has one point, convolving is broadcasting.
    listed = sorted(axis for axis in listed if 1 not in extents[axis])
    if any(n != m and 1 not in (n, m) for axis, (n, m) in enumerate(extents) if axis not in listed):
        raise ValueError(f"incompatible shapes for in1 and in2: {x.shape} and {kernel.shape}")
    excess = [x.shape[axis] - kernel.shape[axis] for axis in listed]
    if mode == "valid" and min(excess, default=0) < 0 < max(excess):
        raise ValueError("For 'valid' mode, one must be at least as large as the other in every dimension")
    shape = []
    for axis, (n, m) in enumerate(extents):
        if mode == "same" and n == 1:  # SciPy cuts even a broadcast axis to the extent of in1
            kernel = kernel.sliced(axis, (m - 1) // 2, (m + 1) // 2)
        shape.append(_convolved_extent(mode, n, m) if axis in listed else max(n, kernel.shape[axis]))

    dtype = common_dtype(x, kernel)
    result = recipe.result(shape, dtype)
    x, kernel = recipe.converted(x, dtype), recipe.converted(kernel, dtype)
    # The library convolves along at least one axis. Along a new one of one point, that is a product.
    kept: list[int | None] = [axis for axis, pair in enumerate(extents) if pair != (1, 1)]
    kept += [] if listed else [None]
    x, kernel, result = x.take_axes(kept), kernel.take_axes(kept), result.take_axes(kept)
    convolved = [kept.index(axis) for axis in listed] or [-1]
    plan = recipe.handle.convolution(
        c.BROADCAST, _MODES[mode], dtype, x.shape, kernel.shape, convolved, x.strides, kernel.strides, result.strides
    )
    recipe.execute(plan, [x, kernel, result], tables=table_bytes([sum(extents[axis]) for axis in listed], dtype))


def fftconvolve(
    in1: Input,
    in2: Input,
    mode: Literal["full", "same", "valid"] = "full",
    axes: SupportsIndex | Sequence[SupportsIndex] | None = None,
    *,
    out: Array = None,
) -> Array:
    """The convolution of two arrays along `axes`, by default all, as scipy.signal.fftconvolve.

    The other axes are a batch, and broadcast. The mode "same" keeps the central part of the shape of `in1`, and "valid"
    keeps the points that need no padding.

    >>> sheaf.signal.fftconvolve([[1, 2, 3], [0, 1, 0]], [[1, 1]], axes=1).round(9) + 0
    array([[1., 3., 5., 3.],
           [0., 1., 1., 0.]])
    """
    return call(_convolution, (mode, axes), (in1, in2), out)


class _Frames:
    """How a signal is cut into frames."""

    def __init__(self, window: View, hop: Any, nfft: Any, center: Any) -> None:
        if window.dtype.is_complex:
            raise TypeError("window must be real")
        if window.ndim != 1 or window.size == 0:
            raise ValueError(f"window has the shape {window.shape}, but must have one axis that is not empty")
        self.window, self.hop, self.center = window, operator.index(hop), bool(center)
        self.nfft = window.size if nfft is None else operator.index(nfft)
        if not 0 < self.hop < 2**63:
            raise ValueError(f"hop is {hop}, but must be positive")
        if self.nfft < window.size:
            raise ValueError(f"nfft is {nfft}, but must be at least the window's length, {window.size}")
        self.bins = self.nfft // 2 + 1
        # How many samples of the signal make exactly one frame.
        self.span = window.size % 2 if center else window.size

    def add_step(self, recipe: Recipe, kind: int, signal: View, spectra: View) -> None:
        if signal.size == 0:
            return
        window = self.window
        if window != View.dense(window.slot, signal.dtype, window.shape):
            window = recipe.copy(recipe.temporary(window.shape, signal.dtype), window)
        flags = c.BROADCAST | (c.CENTER_FRAMES if self.center else 0)
        plan = recipe.handle.stft(
            flags, kind, signal.dtype, signal.shape, signal.strides, spectra.strides, window.size, self.hop, self.nfft
        )
        operands = [spectra, window, signal] if kind == c.STFT_INVERSE else [signal, window, spectra]
        recipe.execute(plan, operands, tables=table_bytes([self.nfft], signal.dtype))


@operation
def _stft(recipe: Recipe, x: View, window: View, hop: Any, nfft: Any, center: Any, power: Any) -> None:
    frames = _Frames(window, hop, nfft, center)
    if x.dtype.is_complex:
        raise TypeError("x must be real")
    fewest = window.size // 2 + 1 if center else window.size
    if x.ndim == 0 or x.shape[-1] < fewest:
        raise ValueError(f"x has the shape {x.shape}, but this window needs a last axis of at least {fewest} samples")
    shape = (*x.shape[:-1], 1 + (x.shape[-1] - frames.span) // frames.hop, frames.bins)
    spectra = recipe.result(shape, x.dtype.precision if power else x.dtype.complex)
    frames.add_step(recipe, c.STFT_POWER if power else c.STFT_FORWARD, recipe.converted(x, x.dtype.precision), spectra)


@operation
def _istft(recipe: Recipe, spectra: View, window: View, hop: Any, nfft: Any, center: Any) -> None:
    frames = _Frames(window, hop, nfft, center)
    if spectra.ndim < 2 or spectra.shape[-1] != frames.bins or spectra.shape[-2] == 0:
        raise ValueError(f"spectra has the shape {spectra.shape}, but must have (..., frames, {frames.bins})")
    shape = (*spectra.shape[:-2], (spectra.shape[-2] - 1) * frames.hop + frames.span)
    signal = recipe.result(shape, spectra.dtype.precision)
    frames.add_step(recipe, c.STFT_INVERSE, signal, recipe.converted(spectra, spectra.dtype.complex))


def stft(
    x: Input,
    window: Input,
    hop: SupportsIndex,
    nfft: SupportsIndex | None = None,
    *,
    center: bool = False,
    power: bool = False,
    out: Array = None,
) -> Array:
    """The short-time FFT of real signals along the last axis, of shape (..., frames, nfft//2 + 1).

    Frame f is the len(window) samples from f*hop, times the window, followed by zeros up to `nfft`, which by default is
    len(window). With `center`, the signal is first extended at both ends by len(window)//2 reflected samples. With
    `power` the result is the squared magnitudes, a spectrogram. It has the precision of `x`.

    >>> sheaf.signal.stft(np.ones(8), np.ones(4), hop=4, power=True)
    array([[16.,  0.,  0.],
           [16.,  0.,  0.]])
    """
    return call(_stft, (hop, nfft, center, power), (x, window), out)


def istft(
    spectra: Input,
    window: Input,
    hop: SupportsIndex,
    nfft: SupportsIndex | None = None,
    *,
    center: bool = False,
    out: Array = None,
) -> Array:
    """The inverse of `stft` with the same arguments: the shortest signals that have these frames.

    Each frame is windowed again and added in, and each sample is divided by the sum of the squared window values that
    met it. A sample is zero where that sum is.

    >>> window = np.hanning(6)
    >>> spectra = sheaf.signal.stft(np.arange(1.0, 9.0), window, 2, center=True)
    >>> sheaf.signal.istft(spectra, window, 2, center=True)
    array([1., 2., 3., 4., 5., 6., 7., 8.])
    """
    return call(_istft, (hop, nfft, center), (spectra, window), out)
