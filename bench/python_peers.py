#!/usr/bin/env python3
"""Times the Python stacks on the cases of a result file of sheaf-bench, and adds their rows to that file.

It knows the commands dct, convolution and jobs. Run it right after sheaf-bench, on the same idle machine. It needs
NumPy and SciPy, and uses ducc0 if that is installed.
"""

import argparse
import csv
import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

fft, signal = (importlib.import_module(f"scipy.{name}") for name in ("fft", "signal"))
ducc = importlib.import_module("ducc0").fft if importlib.util.find_spec("ducc0") else None

Array = Any
Stacks = Iterator[tuple[str, Callable[[], Array]]]
DTYPES = {"f32": "float32", "f64": "float64", "c32": "complex64", "c64": "complex128"}
CHUNK_BYTES = 256 << 10


@dataclass
class Case:
    """One row of Sheaf's in the result file."""

    words: list[str]
    dtype: str
    count: int
    threads: int

    def value(self, key: str) -> str | None:
        return next((word.split("=")[1] for word in self.words if word.startswith(f"{key}=")), None)

    def choice(self, *words: str) -> str:
        return next((word for word in words if word in self.words), words[0])

    def random(self, *shape: int) -> Array:
        generator = np.random.default_rng(len(shape))
        values = generator.uniform(-1, 1, shape)
        return (values + 1j * generator.uniform(-1, 1, shape) if "complex" in self.dtype else values).astype(self.dtype)


def extents(text: str) -> list[int]:
    return [int(number) for number in text.split("x")]


def dct_stacks(case: Case) -> Stacks:
    lengths, inner = extents(case.words[0]), int(case.value("inner") or 1)
    kind = case.choice("dct2", *(f"{family}{number}" for family in ("dct", "dst") for number in range(1, 5)))
    x = case.random(case.count // inner, *lengths, inner)
    out, axes = np.empty_like(x), range(1, 1 + len(lengths))
    yield "scipy", lambda: getattr(fft, f"{kind[:3]}n")(x, int(kind[3]), axes=axes, workers=case.threads)
    if ducc:
        yield "ducc", lambda: getattr(ducc, kind[:3])(x, int(kind[3]), list(axes), out=out, nthreads=case.threads)


def convolve(case: Case, shape: list[int], kernel_shape: list[int], mode: str) -> Stacks:
    x, kernel = case.random(case.count, *shape), case.random(1, *kernel_shape)
    axes = list(range(1, x.ndim))
    is_real = not np.iscomplexobj(x)
    forward, inverse = (fft.rfftn, fft.irfftn) if is_real else (fft.fftn, fft.ifftn)
    lengths, window = [], [slice(None)]
    for n, m in zip(shape, kernel_shape, strict=True):
        first, count = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}.get(
            mode, (0, n)
        )
        lengths.append(n if mode == "circular" else fft.next_fast_len(n + m - 1 - first, is_real))
        window.append(slice(first, first + count))
    spectrum = forward(kernel, lengths, axes)

    def with_scipy() -> Array:
        with fft.set_workers(case.threads):
            if mode != "circular":
                return signal.fftconvolve(x, kernel, mode, axes)
            return inverse(forward(x, lengths, axes) * spectrum, lengths, axes, overwrite_x=True)

    yield "scipy:whole", with_scipy
    if ducc is None:
        return
    step = min(case.count, max(case.threads, CHUNK_BYTES // x[0].nbytes))
    padded, bins = np.zeros((step, *lengths), x.dtype), np.empty((step, *spectrum.shape[1:]), spectrum.dtype)
    results = np.empty_like(padded)
    out = np.empty((case.count, *results[tuple(window)].shape[1:]), x.dtype)
    factors = (spectrum / np.prod(lengths)).astype(spectrum.dtype)

    def in_chunks(library: Any = ducc) -> Array:
        for start in range(0, case.count, step):
            source, target = x[start : start + step], out[start : start + step]
            if mode != "circular":
                padded[tuple(map(slice, source.shape))] = source
                source, target = padded[: len(source)], results[: len(source)]
            part = bins[: len(source)]
            (library.r2c if is_real else library.c2c)(source, axes, out=part, nthreads=case.threads)
            part *= factors
            if is_real:
                library.c2r(part, axes, lengths[-1], False, 0, target, case.threads, allow_overwriting_input=True)
            else:
                library.c2c(part, axes, False, 0, target, case.threads)
            if mode != "circular":
                out[start : start + step] = target[tuple(window)]
        return out

    yield "ducc:chunks", in_chunks
    if mode == "circular" and len(shape) == 1 and shape == kernel_shape:
        yield "ducc:convolve_axis", lambda: ducc.convolve_axis(x, out, 1, kernel[0], case.threads)


def convolution_stacks(case: Case) -> Stacks:
    kernel_shape = extents(case.value("kernel") or case.words[0])
    return convolve(case, extents(case.words[0]), kernel_shape, case.choice("circular", "full", "same", "valid"))


def images_stacks(case: Case) -> Stacks:
    """The sizes are those of jobs/images.cpp."""
    side, kernel_side = (20, 5) if "small" in case.words else (256, 31)
    return convolve(case, [side, side], [kernel_side, kernel_side], case.choice("same", "circular"))


def mixture_stacks(case: Case) -> Stacks:
    """The sizes are those of jobs/mixture.cpp. One product with all components' inverse factors whitens a chunk."""
    size, step = 16, 256
    points, means, roots = case.random(case.count, size), case.random(size, size, 1), case.random(size, size, size)
    covariances = roots @ roots.transpose(0, 2, 1) / size + np.eye(size)
    out = np.empty((case.count, size))

    def in_chunks() -> Array:
        factors = np.linalg.cholesky(covariances)
        whitening = np.linalg.inv(factors)
        centres, stacked = (whitening @ means).reshape(-1, 1), whitening.reshape(-1, size)
        offsets = -np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        for start in range(0, case.count, step):
            whitened = stacked @ points[start : start + step].T
            whitened -= centres
            by_component = whitened.reshape(size, size, -1)
            terms = offsets - 0.5 * np.einsum("kij,kij->kj", by_component, by_component)
            terms -= terms.max(axis=0)
            np.exp(terms, out=terms)
            np.divide(terms, terms.sum(axis=0), out=out[start : start + step].T)
        return out

    yield "numpy:chunks", in_chunks


# By a command's name, or by a job's.
STACKS: dict[str, Callable[[Case], Stacks]] = {
    "dct": dct_stacks,
    "convolution": convolution_stacks,
    "images": images_stacks,
    "mixture": mixture_stacks,
}


def measure(stacks: Stacks, rounds: int) -> dict[str, float]:
    """The median time of each stack. Each must give the result of the first."""
    medians, expected = {}, None
    for name, run in stacks:
        result = np.array(run())
        expected = result if expected is None else expected
        if not np.abs(result - expected).max() <= 1e-4 * np.abs(expected).max():
            raise ValueError(f"{name} gives another result than the first stack")
        times = []
        for _ in range(rounds):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        medians[name] = statistics.median(times)
    return medians


def add_rows(path: Path, rounds: int) -> None:
    lines = path.read_text(encoding="utf-8").splitlines()
    settings = dict(csv.reader(line.removeprefix("# ") for line in lines if line.startswith("#")))
    table = csv.DictReader(line for line in lines if not line.startswith("#"))
    for row in [row for row in table if row["library"] == "sheaf"]:
        case = Case(row["case"].split(":"), DTYPES.get(row["type"], ""), int(row["count"]), int(settings["threads"]))
        stacks = STACKS.get(case.words[0] if row["operation"] == "jobs" else row["operation"])
        for name, seconds in measure(stacks(case), rounds).items() if stacks else ():
            ratio = seconds / float(row["seconds"])
            rates = {rate: f"{float(row[rate]) / ratio:.4g}" for rate in ("gflops", "gbytes_per_second")}
            figures = {"library": name, "seconds": f"{seconds:.6g}", "sheaf_speedup": f"{ratio:.4g}", "note": ""}
            with path.open("a", encoding="utf-8") as file:
                csv.DictWriter(file, list(row), lineterminator="\n").writerow(row | rates | figures)
            print(f"{row['case']:44} {name:20} {1e3 * seconds:10.3f} ms {ratio:7.2f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE.csv")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 1000), metavar="N")
    arguments = parser.parse_args()
    try:
        add_rows(arguments.file, arguments.rounds)
    except (OSError, ValueError, KeyError) as error:
        print(f"python_peers.py: {arguments.file}: {'missing ' * isinstance(error, KeyError)}{error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
