"""Seeded random calls of every function, each with the answer of SciPy or NumPy."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.signal
from numpy.typing import NDArray

import sheaf

Array = NDArray[Any]
REAL = ["float32", "float64"]
FLOATING = [*REAL, "complex64", "complex128"]
TRANSFORMS = [name for name in sheaf.fft.__all__ if name not in ("backend", "next_fast_len")]


@dataclass
class Case:
    function: Callable[..., Any]
    arrays: list[Array]
    expected: Array
    keywords: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        layouts = [(array.dtype.name, array.shape, array.strides) for array in self.arrays]
        return f"{self.function.__name__} of {layouts} with {self.keywords}"

    def check(self, result: Any) -> None:
        """Errors count against the whole array's size, as an FFT's do. The matrices here are well conditioned."""
        assert (result.dtype, result.shape) == (self.expected.dtype, self.expected.shape), str(self)
        single = any(array.dtype in (np.float16, np.float32, np.complex64) for array in (*self.arrays, result))
        bound = 50 * np.finfo(np.float32 if single else np.float64).eps * max(np.abs(self.expected).max(initial=0), 1)
        assert np.abs(result - self.expected).max(initial=0) <= bound, str(self)


class Dice:
    def __init__(self, name: str) -> None:
        self.random = np.random.default_rng([zlib.crc32(name.encode()), int(os.environ.get("SHEAF_TEST_SEED", "1"))])

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def number(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def shape(self, rank: int, most: int) -> list[int]:
        return [self.pick(1, *(self.number(2, most) for _ in range(4))) for _ in range(rank)]

    def axes(self, rank: int, count: int) -> list[int]:
        return [int(axis) - self.pick(0, rank) for axis in self.random.permutation(rank)[:count]]

    def values(self, shape: Sequence[int], dtype: str) -> Array:
        real, imaginary = self.random.standard_normal((2, *shape))
        return np.asarray(real + 1j * imaginary if "complex" in dtype else real).astype(dtype)

    def laid_out(self, values: Array) -> Array:
        """A copy with its axes in any order in memory, with gaps, and with negative strides."""
        if self.pick(True, False, False):
            return values.copy()
        order = self.random.permutation(values.ndim)
        steps = [self.pick(1, 1, -1, 2, -3) for _ in order]
        room = np.full([values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], 77)
        every: Any = (*(slice(None, None, step) for step in steps), ...)
        view: Array = room.astype(values.dtype)[every].transpose(order.argsort())
        view[...] = values
        return view

    def input(self, values: Array, own_axes: int = 0) -> Array:
        """As laid_out, but read-only. Now and then it repeats itself along a leading axis, by a stride of zero."""
        view = self.laid_out(values)
        for axis in range(values.ndim - own_axes):
            if values.size > 0 and self.number(0, 9) == 0:
                view = np.broadcast_to(view[(slice(None),) * axis + (slice(1),)], view.shape)
        view.flags.writeable = False
        return view

    def array(self, shape: Sequence[int], dtypes: Sequence[str] = FLOATING) -> Array:
        return self.input(self.values(shape, self.pick(*dtypes)))

    def batches(self, count: int) -> list[list[int]]:
        """Shapes that broadcast."""
        whole = [self.pick(0, *range(1, 6), *range(1, 6), 17) for _ in range(self.number(0, 3))]
        return [[self.pick(1, n, n) for n in whole][self.pick(0, 0, 1) :] for _ in range(count)]

    def positive_definite(self, batch: Sequence[int], n: int) -> Array:
        tall = self.values([*batch, 4 * n + 4, n], self.pick(*FLOATING))
        return np.asarray(adjoint(tall) @ tall / (4 * n + 4) + np.eye(n, dtype=tall.dtype))

    def one_triangle(self, matrices: Array, upper: bool = False) -> Array:
        """As an input, with NaN in the triangle that must not be read."""
        unread = np.tri(matrices.shape[-1], k=-1, dtype=bool)
        return self.input(np.where(unread if upper else unread.T, np.nan, matrices), own_axes=2)


def adjoint(a: Array) -> Array:
    return a.conj().swapaxes(-1, -2)


def hermitian(a: Array, upper: bool = False) -> Array:
    lower = np.tril(adjoint(a) if upper else a)
    return np.asarray(lower + adjoint(np.tril(lower, -1)))


def transform(name: str, dice: Dice) -> Case:
    family = name.rstrip("2n")
    rank = dice.number(2 if name.endswith("2") else 1, dice.pick(3, 3, 5))
    shape = [extent + 1 for extent in dice.shape(rank, {1: 300, 2: 40, 3: 12}.get(rank, 4))]
    x = dice.array(shape, ["float16", *(REAL if family in ("rfft", "ihfft") else FLOATING)])
    axes = dice.axes(rank, 2 if name.endswith("2") else dice.number(1, rank))
    lengths = [dice.pick(shape[axis], dice.number(2, 2 * shape[axis])) for axis in axes]
    keywords: dict[str, Any]
    keywords = {"n": lengths[0], "axis": axes[0]} if name == family else {"s": lengths, "axes": axes}
    keywords |= {"norm": dice.pick("backward", "ortho", "forward"), "workers": dice.pick(1, 2, -1)}
    if "fft" not in name:
        keywords["type"] = dice.number(1, 4)
        if x.dtype.kind != "c":  # SciPy ignores it for complex data
            keywords["orthogonalize"] = dice.pick(True, False)
    keywords = {keyword: value for keyword, value in keywords.items() if dice.pick(True, True, False)}
    return Case(getattr(sheaf.fft, name), [x], getattr(scipy.fft, name)(x, **keywords), keywords)


def fftconvolve(dice: Dice) -> Case:
    rank, mode = dice.number(1, 3), dice.pick("full", "same", "valid")
    axes = dice.axes(rank, dice.number(1, rank))
    shapes = np.array([dice.shape(rank, {1: 3000, 2: 40, 3: 10}[rank]), dice.shape(rank, 12)])
    for axis in set(range(rank)) - {axis % rank for axis in axes}:
        shapes[:, axis] = [dice.pick(1, 3, 3), dice.pick(1, 3, 3)]
    if mode == "valid":
        shapes.sort(axis=0)
    arrays = [dice.array(shape) for shape in shapes[:: dice.pick(1, -1)]]
    keywords = {"mode": mode, "axes": None if len(axes) == rank else axes}
    return Case(sheaf.signal.fftconvolve, arrays, scipy.signal.fftconvolve(*arrays, **keywords), keywords)


def framing(dice: Dice) -> tuple[Array, dict[str, Any]]:
    length = dice.pick(1, 16, 64, dice.number(2, 50))
    window = dice.input(dice.random.uniform(0.5, 1, length).astype(dice.pick(*REAL)))
    nfft = dice.pick(None, length + dice.number(0, 9))
    return window, {"hop": dice.number(1, length + 2), "nfft": nfft, "center": dice.pick(True, False)}


def stft(dice: Dice) -> Case:
    window, keywords = framing(dice)
    keywords["power"] = dice.pick(True, False)
    x = dice.array([*dice.batches(1)[0][:2], len(window) + dice.number(0, 200)], REAL)
    margin = len(window) // 2 if keywords["center"] else 0
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(margin, margin)], "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(window), -1)[..., :: keywords["hop"], :]
    spectra = scipy.fft.rfft(frames * window.astype(x.dtype), keywords["nfft"])
    return Case(sheaf.signal.stft, [x, window], np.abs(spectra) ** 2 if keywords["power"] else spectra, keywords)


def istft(dice: Dice) -> Case:
    window, keywords = framing(dice)
    length, hop, count = len(window), keywords["hop"], dice.number(1, 9)
    spectra = dice.array([*dice.batches(1)[0][:2], count, (keywords["nfft"] or length) // 2 + 1])
    frames = scipy.fft.irfft(spectra, keywords["nfft"] or length)[..., :length]
    sums = np.zeros((*spectra.shape[:-2], (count - 1) * hop + length))
    weights = np.zeros(sums.shape[-1])
    for index in range(count):
        sums[..., index * hop :][..., :length] += frames[..., index, :] * window
        weights[index * hop :][:length] += window**2
    margin = length // 2 if keywords["center"] else 0
    signal = (sums / np.where(weights > 0, weights, 1))[..., margin : len(weights) - margin]
    return Case(sheaf.signal.istft, [spectra, window], signal.astype(frames.dtype), keywords)


def order(dice: Dice) -> int:
    return int(dice.pick(0, *range(1, 10), dice.number(10, 40)))


def cholesky(dice: Dice) -> Case:
    n, upper, (batch, shift_batch) = order(dice), dice.pick(True, False), dice.batches(2)
    a = dice.one_triangle(dice.positive_definite(batch, n), upper)
    shift = dice.pick(None, 0.25, dice.random.random(shift_batch))
    shifted = hermitian(a, upper) + (0 if shift is None else np.multiply.outer(shift, np.eye(n)))
    expected = np.linalg.cholesky(shifted, upper=upper).astype(a.dtype)
    return Case(sheaf.linalg.cholesky, [a], expected, {"upper": upper, "shift": shift})


def right_sides(dice: Dice, batch: list[int], n: int) -> Array:
    return dice.array(dice.pick([n], [*batch, n, 1], [*batch, n, dice.number(0, 20)]))


def solve_pos(dice: Dice) -> Case:
    n, (batch, b_batch) = order(dice), dice.batches(2)
    a, b = dice.one_triangle(dice.positive_definite(batch, n)), right_sides(dice, b_batch, n)
    return Case(sheaf.linalg.solve_pos, [a, b], np.linalg.solve(hermitian(a), b))


def factored(dice: Dice, batch: list[int], n: int) -> tuple[Array, Array, dict[str, Any]]:
    """A factor, its matrix, and the keyword that says which triangle it is."""
    upper = dice.pick(True, False)
    factor = dice.one_triangle(np.linalg.cholesky(dice.positive_definite(batch, n), upper=upper), upper)
    lower = np.tril(adjoint(factor) if upper else factor)
    return factor, lower @ adjoint(lower), {"upper": upper}


def cho_solve(dice: Dice) -> Case:
    n, (batch, b_batch) = order(dice), dice.batches(2)
    (factor, a, keywords), b = factored(dice, batch, n), right_sides(dice, b_batch, n)
    return Case(sheaf.linalg.cho_solve, [factor, b], np.linalg.solve(a, b), keywords)


def cho_inverse(dice: Dice) -> Case:
    factor, a, keywords = factored(dice, dice.batches(1)[0], order(dice))
    return Case(sheaf.linalg.cho_inverse, [factor], np.linalg.inv(a), keywords)


def cho_logdet(dice: Dice) -> Case:
    factor, a, keywords = factored(dice, dice.batches(1)[0], order(dice))
    return Case(sheaf.linalg.cho_logdet, [factor], np.linalg.slogdet(a).logabsdet, keywords)


def solve_triangular(dice: Dice) -> Case:
    n, (batch, b_batch) = order(dice), dice.batches(2)
    (a, _, keywords), b = factored(dice, batch, n), right_sides(dice, b_batch, n)
    keywords |= {"trans": dice.pick("N", "T", "C", 0, 1, 2), "unit_diagonal": dice.pick(True, False)}
    whole = np.triu(a) if keywords["upper"] else np.tril(a)
    if keywords["unit_diagonal"]:
        whole[..., range(n), range(n)] = 1
    if keywords["trans"] not in ("N", 0):
        whole = adjoint(whole) if keywords["trans"] in ("C", 2) else whole.swapaxes(-1, -2)
    return Case(sheaf.linalg.solve_triangular, [a, b], np.linalg.solve(whole, b), keywords)


def gaussian_logpdf(dice: Dice) -> Case:
    n, (x_batch, mean_batch, batch) = order(dice), dice.batches(3)
    cov = dice.one_triangle(dice.positive_definite(batch, n))
    x, mean = (dice.array(shape, [cov.dtype.name, *REAL]) for shape in ([*x_batch, order(dice), n], [*mean_batch, n]))
    dtype = np.result_type(x, mean, cov)
    whole, deviations = hermitian(cov).astype(dtype), (x.astype(dtype) - mean[..., None, :]).swapaxes(-1, -2)
    forms = (deviations.conj() * np.linalg.solve(whole, deviations)).real.sum(axis=-2)
    exponent = forms + np.linalg.slogdet(whole).logabsdet[..., None]
    expected = -exponent - n * np.log(np.pi) if dtype.kind == "c" else -(exponent + n * np.log(2 * np.pi)) / 2
    return Case(sheaf.linalg.gaussian_logpdf, [x, mean, cov], expected.astype(forms.dtype))


def matmul(dice: Dice) -> Case:
    (m, k, n), (a_batch, b_batch) = (order(dice) for _ in range(3)), dice.batches(2)
    a, b = (dice.array(dice.pick(shape, shape, [k])) for shape in ([*a_batch, m, k], [*b_batch, k, n]))
    return Case(sheaf.linalg.matmul, [a, b], a @ b)


def gram(dice: Dice) -> Case:
    a = dice.array([*dice.batches(1)[0], order(dice), order(dice)])
    return Case(sheaf.linalg.gram, [a], adjoint(a) @ a)


GENERATORS: dict[str, Callable[[Dice], Case]] = {name: partial(transform, name) for name in TRANSFORMS} | {
    name: globals()[name] for name in sheaf.signal.__all__ + sheaf.linalg.__all__ if name != "cholesky_ex"
}


def cases(name: str, count: int) -> Iterator[tuple[Case, Dice]]:
    """SHEAF_TEST_EFFORT scales the count, in per cent."""
    dice = Dice(name)
    for _ in range(max(1, count * int(os.environ.get("SHEAF_TEST_EFFORT", "100")) // 100)):
        yield GENERATORS[name](dice), dice
