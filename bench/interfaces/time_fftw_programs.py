"""Runs programs of Debian on FFTW and then on Sheaf, compares their results and times their transforms.

usage: time_fftw_programs.py BUILD_DIRECTORY [PROGRAM...]

It needs NumPy, and the packages imagemagick, libvips-tools, mpb and sndfile-tools.
"""

import os
import re
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
WIDTH, HEIGHT = 1200, 900
RUNS = 4
CRYSTAL = """
(set! geometry-lattice (make lattice (size 1 1 1)))
(set! geometry (list (make sphere (center 0 0 0) (radius 0.3) (material (make dielectric (epsilon 12))))))
(set! k-points (list (vector3 0.5 0.1 0.2)))
(set! resolution 20)
(set! num-bands 4)
(set! deterministic? true)
(run)
"""


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(1)
    pixels = random.integers(0, 256, WIDTH * HEIGHT, dtype=np.uint8)
    (folder / "in.pgm").write_bytes(f"P5 {WIDTH} {HEIGHT} 255\n".encode() + pixels.tobytes())
    with wave.open(str(folder / "in.wav"), "wb") as sound:
        sound.setparams((1, 2, 44100, 0, "NONE", ""))
        sound.writeframes(random.integers(-9000, 9000, 20 * 44100, dtype=np.int16).tobytes())
    (folder / "crystal.ctl").write_text(CRYSTAL, encoding="utf-8")


def samples_of(dtype: str) -> Callable[[Path], Numbers]:
    return lambda folder: np.fromfile(folder / "out.raw", dtype).astype(np.float64)


def frequencies(folder: Path) -> Numbers:
    line = re.findall(r"^freqs:, 1,.*", (folder / "log").read_text(encoding="utf-8"), re.MULTILINE)[0]
    return np.array(line.split(",")[6:], np.float64)


@dataclass
class Program:
    script: str
    result: Callable[[Path], Numbers]
    tolerance: float  # of the relative error; rounding to an image's pixels may go either way


PROGRAMS = {
    "imagemagick": Program("convert in.pgm -fft -ift -depth 16 gray:out.raw", samples_of("u2"), 1e-4),
    "vips": Program(
        "vips fwfft in.pgm bins.v && vips invfft bins.v back.v && vips rawsave back.v out.raw", samples_of("f8"), 1e-14
    ),
    "mpb": Program("mpb crystal.ctl > log", frequencies, 1e-5),
    "sndfile": Program(
        "sndfile-spectrogram in.wav 1000 600 out.png && convert out.png rgb:out.raw", samples_of("u1"), 1e-3
    ),
}


def measure(program: Program, folder: Path, preloaded: list[Path]) -> tuple[Numbers, Numbers]:
    """The program's result, and its least seconds of planning and of executing."""
    log = folder / "seconds"
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VIPS_CONCURRENCY"], "1")
    environment = os.environ | one_thread | {"LD_PRELOAD": " ".join(map(str, preloaded)), "FFTW_STOPWATCH": str(log)}
    seconds = []
    for _ in range(RUNS):
        log.unlink(missing_ok=True)
        subprocess.run(program.script, shell=True, cwd=folder, env=environment, check=True)
        seconds.append(np.loadtxt(log, ndmin=2).sum(axis=0))
    return program.result(folder), np.min(seconds, axis=0)


def main(build: Path, names: list[str]) -> None:
    stopwatch, library = build / "bench/interfaces/libfftw-stopwatch.so", build / "capi/fftw/libsheaf_fftw3.so"
    print("program      planning ms: FFTW  Sheaf   executing ms: FFTW  Sheaf  ratio  difference")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_inputs(folder)
        for name in names or PROGRAMS:
            expected, theirs = measure(PROGRAMS[name], folder, [stopwatch])
            found, ours = measure(PROGRAMS[name], folder, [stopwatch, library])
            difference = np.linalg.norm(found - expected) / np.linalg.norm(expected)
            times = f"{1e3 * theirs[0]:17.2f} {1e3 * ours[0]:6.2f} {1e3 * theirs[1]:20.2f} {1e3 * ours[1]:6.2f}"
            print(f"{name:12} {times} {theirs[1] / ours[1]:6.2f} {difference:11.1e}", flush=True)
            if not difference <= PROGRAMS[name].tolerance:
                sys.exit(f"{name} gives another result on Sheaf")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
