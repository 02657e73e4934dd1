"""Times the Python package beside SciPy and NumPy: time_python.py [--threads N] [--seconds S] [GROUP...].

Every call allocates its result, but for copyto. Set OPENBLAS_NUM_THREADS to the same number of threads.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal

import sheaf

Call = Callable[[], Any]
# What is timed, Sheaf's call, and the peer's.
Cases = Iterator[tuple[str, Call, Call]]
random = np.random.default_rng(1)


def values(shape: Sequence[int], dtype: str = "float64") -> Any:
    parts = random.random((*shape, 2 if "complex" in dtype else 1), np.finfo(dtype).dtype)
    return parts.view(dtype)[..., 0]


def covariances(count: int, n: int) -> Any:
    return sheaf.linalg.gram(values((count, n, n))) + np.eye(n)


def transforms(*rows: tuple[str, str, tuple[int, ...]]) -> Cases:
    for name, dtype, shape in rows:
        x = values(shape, dtype)
        yield f"{name} {dtype} {shape}", partial(getattr(sheaf.fft, name), x), partial(getattr(scipy.fft, name), x)


def small() -> Cases:
    yield from transforms(("rfft", "float64", (64,)), ("fft", "complex128", (64,)), ("fft", "float64", (64,)))
    yield from transforms(("dct", "float64", (64,)), ("fft2", "complex64", (8, 8)))
    a, b, x = covariances(1, 4)[0], values([4]), values([64])
    yield "solve_pos 4", partial(sheaf.linalg.solve_pos, a, b), partial(np.linalg.solve, a, b)
    yield "cholesky 4", partial(sheaf.linalg.cholesky, a), partial(np.linalg.cholesky, a)
    yield "fftconvolve 64, 4", partial(sheaf.signal.fftconvolve, x, b), partial(scipy.signal.fftconvolve, x, b)


def fft() -> Cases:
    yield from transforms(
        ("fft", "complex64", (64, 1024)),
        ("fft", "complex128", (100, 360)),
        ("fft", "complex128", (30, 1009)),
        ("fft", "float64", (100, 512)),
        ("rfft", "float32", (1000, 400)),
        ("rfft", "float64", (48000,)),
        ("irfft", "complex128", (200, 257)),
        ("fft2", "complex128", (256, 256)),
        ("rfft2", "float32", (100, 32, 32)),
        ("rfftn", "float64", (48, 48, 48)),
    )


def fft_in_memory() -> Cases:
    yield from transforms(
        ("fft", "complex64", (8192, 1024)),
        ("fft", "complex128", (1 << 20,)),
        ("rfft", "float64", (20000, 400)),
        ("fft2", "complex128", (1500, 2000)),
        ("rfft2", "float32", (200, 256, 256)),
    )


def dct() -> Cases:
    yield from transforms(
        ("dct", "float32", (200, 512)),
        ("dct", "float64", (1000, 40)),
        ("idct", "float64", (100, 1000)),
        ("dst", "float64", (30000,)),
        ("dctn", "float32", (480, 640)),
        ("dctn", "float64", (64, 64, 64)),
        ("dct", "float32", (16384, 1024)),
    )


def convolution() -> Cases:
    for dtype, shape, kernel_shape, axes in (
        ("float64", (100_000,), (257,), None),
        ("float64", (5000,), (5000,), None),
        ("float32", (8, 480_000), (1, 513), 1),
        ("complex64", (100, 2000), (100, 200), 1),
        ("float64", (512, 512), (31, 31), None),
        ("float32", (64, 256, 256), (1, 15, 15), (1, 2)),
    ):
        arguments = values(shape, dtype), values(kernel_shape, dtype), "same", axes
        ours, theirs = (partial(module.fftconvolve, *arguments) for module in (sheaf.signal, scipy.signal))
        yield f"fftconvolve {dtype} {shape}, {kernel_shape}", ours, theirs


def spectrograms(peer: Callable[[Any, Any, int], Any]) -> Cases:
    for dtype, shape, length, hop in (
        ("float32", (160_000,), 400, 160),
        ("float64", (100_000,), 256, 128),
        ("float32", (8, 480_000), 1024, 256),
    ):
        x, window = values(shape, dtype), np.hanning(length).astype(dtype)
        window *= np.sqrt(2) / window.sum()  # as scipy.signal.spectrogram scales it
        ours = partial(sheaf.signal.stft, x, window, hop, power=True)
        yield f"stft {dtype} {shape}, {length} by {hop}", ours, partial(peer, x, window, hop)


def spectrogram() -> Cases:
    def by_scipy(x: Any, window: Any, hop: int) -> Any:
        options = {"window": window, "noverlap": len(window) - hop, "detrend": False, "scaling": "spectrum"}
        power = scipy.signal.spectrogram(x, **options)[2].swapaxes(-1, -2)
        power[..., :: power.shape[-1] - 1] *= 2  # SciPy doubles all other bins
        return power

    return spectrograms(by_scipy)


def spectrogram_by_hand() -> Cases:
    def by_scipy_fft(x: Any, window: Any, hop: int) -> Any:
        frames = np.lib.stride_tricks.sliding_window_view(x, len(window), -1)[..., ::hop, :]
        return np.abs(scipy.fft.rfft(frames * window, overwrite_x=True)) ** 2

    return spectrograms(by_scipy_fft)


STACKS = ((50_000, 3), (20_000, 8), (4000, 16), (1000, 32))


def solve() -> Cases:
    for count, n in STACKS:
        a, b = covariances(count, n), values((count, n, 1))
        yield f"solve_pos {a.shape}", partial(sheaf.linalg.solve_pos, a, b), partial(np.linalg.solve, a, b)


def cholesky() -> Cases:
    for a in (covariances(*stack) for stack in STACKS):
        yield f"cholesky {a.shape}", partial(sheaf.linalg.cholesky, a), partial(np.linalg.cholesky, a)


def inverse() -> Cases:
    def by_sheaf(a: Any) -> Any:
        factor = sheaf.linalg.cholesky(a)
        return sheaf.linalg.cho_inverse(factor, out=factor)

    for a in (covariances(*stack) for stack in STACKS):
        yield f"cholesky and cho_inverse {a.shape}", partial(by_sheaf, a), partial(np.linalg.inv, a)


def mixture() -> Cases:
    def by_numpy(x: Any, means: Any, covs: Any) -> Any:
        """Whitens chunks that stay in cache by the inverse factors."""
        whiteners = np.linalg.inv(np.linalg.cholesky(covs))
        constants = np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1) - x.shape[1] * np.log(2 * np.pi) / 2
        whitened_means, forms = whiteners @ means[..., None], np.empty((len(covs), len(x)))
        for first in range(0, len(x), 256):
            whitened = whiteners @ x[first : first + 256].T - whitened_means
            forms[:, first : first + 256] = np.einsum("cnk,cnk->ck", whitened, whitened)
        return constants[:, None] - forms / 2

    for points, components, n in ((100_000, 16, 16), (200_000, 5, 3)):
        arguments = values((points, n)), values((components, n)), covariances(components, n)
        ours = partial(sheaf.linalg.gaussian_logpdf, *arguments)
        yield f"gaussian_logpdf {points} points, {components} x {n}", ours, partial(by_numpy, *arguments)


def copy() -> Cases:
    def copied(copyto: Callable[..., None], dst: Any, src: Any) -> Any:
        copyto(dst, src)
        return dst

    for dtype, shape, axes in (
        ("float32", (1080, 1920, 3), (2, 0, 1)),
        ("float64", (150, 160, 170), (2, 1, 0)),
        ("float32", (32, 64, 56, 56), (0, 2, 3, 1)),
        ("complex64", (30, 40, 50, 60), (1, 3, 0, 2)),
        ("float64", (12, 20, 24, 20, 28), (4, 2, 0, 3, 1)),
        ("float32", (10, 12, 14, 16, 14, 12), (5, 3, 1, 4, 0, 2)),
    ):
        src = values(shape, dtype).transpose(axes)
        ours, theirs = (partial(copied, module.copyto, np.empty(src.shape, dtype), src) for module in (sheaf, np))
        yield f"copyto {dtype} {shape} to {axes}", ours, theirs


SPECTRAL = (small, fft, fft_in_memory, dct, convolution, spectrogram, spectrogram_by_hand)
GROUPS = {group.__name__: group for group in (*SPECTRAL, solve, cholesky, inverse, mixture, copy)}


def median_seconds(call: Call, seconds: float) -> float:
    """Of three or more rounds, each long enough to hide the clock's own time."""
    start = time.perf_counter()
    call()
    calls = range(1 + int(2e-4 / (time.perf_counter() - start)))
    rounds: list[float] = []
    while len(rounds) < 3 or sum(rounds) < seconds:
        start = time.perf_counter()
        for _ in calls:
            call()
        rounds.append(time.perf_counter() - start)
    return statistics.median(rounds) / len(calls)


def time_group(name: str, seconds: float) -> None:
    ratios = []
    for label, ours, theirs in GROUPS[name]():
        result, expected = ours().ravel()[::61], theirs().ravel()[::61]
        if not np.abs(result - expected).max() <= 1e-4 * np.abs(expected).max():
            raise SystemExit(f"{label}: the results differ")
        own, peer = median_seconds(ours, seconds), median_seconds(theirs, seconds)
        ratios.append(peer / own)
        print(f"{label:64}{own * 1e6:12.2f}{peer * 1e6:12.2f}{ratios[-1]:8.1f}")
    print(f"{name + ', geometric mean':88}{statistics.geometric_mean(ratios):8.1f}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--threads", type=int, default=1, help="for Sheaf and for scipy.fft")
    parser.add_argument("--seconds", type=float, default=0.1, help="the least time for each side of a case")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - GROUPS.keys():
        parser.error(f"there is no group {', '.join(unknown)}")
    sheaf.configure(threads=arguments.threads)
    print(f"{'':64}{'Sheaf, µs':>12}{'Peer, µs':>12}{'Ratio':>8}")
    with scipy.fft.set_workers(arguments.threads):
        for name in arguments.groups or GROUPS:
            time_group(name, arguments.seconds)


if __name__ == "__main__":
    main()
