"""The package inside a process: its cache, threads, fork and exit."""

import ctypes
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sheaf
from sheaf import _call, _core, _transforms
from tests.python.cases import GENERATORS, Dice, cases


@pytest.fixture
def small_cache(monkeypatch: pytest.MonkeyPatch) -> _core.Cache:
    cache = _core.Cache(256 << 10)
    monkeypatch.setattr(_call, "cache", cache)
    return cache


@pytest.fixture
def default_settings() -> Iterator[None]:
    yield
    sheaf.configure()


def run_script(script: str) -> None:
    command = [sys.executable, "-c", f"import os, threading, numpy as np, sheaf\n{script}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert (result.returncode, result.stderr) == (0, "")


def allocated_bytes() -> int:
    """As glibc counts them, on its heap and in mappings."""

    class Statistics(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Statistics
    counts = mallinfo2().counts
    return int(counts[4] + counts[7])


def test_a_program_is_built_once_and_the_oldest_goes_first(small_cache: _core.Cache) -> None:
    built = []

    def build(*arguments: Any) -> _core.Program:
        built.append(arguments[0][1])
        return _transforms.along_axis(*arguments)

    for n in [4, 4, *(each for other in range(5, 40) for each in (other, 4)), 39, 5]:
        _call.call(build, ("fft", n, -1, None, False, None, None), (np.ones(4, complex),), None)
    assert built == [*range(4, 40), 5]
    assert 0 < small_cache.bytes <= 256 << 10


@pytest.mark.parametrize("n", [8, 1000, 1 << 14, 13 * 17 * 19, 2 * 10007])
def test_the_cache_does_not_understate_its_memory(n: int, default_settings: None) -> None:
    x = np.ones(n)
    calls: list[Any] = [sheaf.fft.rfft, sheaf.fft.dct, lambda x: sheaf.fft.fft(x + 0j), lambda x: sheaf.fft.dst(x, 1)]
    calls += [
        lambda x: sheaf.fft.dct(x, 4),
        lambda x: sheaf.signal.stft(x, x, 1),
        lambda x: sheaf.signal.istft([x], x, 1, 2 * n - 2),
    ]
    for call in [*calls, lambda x: sheaf.signal.fftconvolve(x, x)]:
        sheaf.configure()
        call(x)
        counted, with_plan = _call.cache.bytes, allocated_bytes()
        sheaf.configure()
        assert with_plan - allocated_bytes() <= counted


def test_large_results_share_no_memory_and_few_are_kept(default_settings: None) -> None:
    x = np.broadcast_to(np.complex128(1), (1 << 19, 4))
    size, before = 16 * x.size, allocated_bytes()
    results = [sheaf.fft.fft(x) for _ in range(3)]
    addresses = {result.ctypes.data for result in results}
    assert len(addresses) == 3
    del results
    assert allocated_bytes() < before + 2.5 * size
    first, second = sheaf.fft.fft(x), sheaf.fft.ifft(x)
    assert {first.ctypes.data, second.ctypes.data} < addresses
    assert np.all(first == [4, 0, 0, 0]) and np.all(second == [1, 0, 0, 0])
    del first, second
    sheaf.configure()
    assert allocated_bytes() < before + size / 2


def test_calls_leak_nothing() -> None:
    x, singular = np.ones((4, 4)), np.zeros((4, 4))

    def work() -> tuple[int, int, int]:
        for _ in range(1000):
            sheaf.fft.fft(x, out=sheaf.fft.fft(x.tolist()))
            sheaf.fft.fft(x, 1024)
            sheaf.linalg.cholesky_ex(singular)
            with pytest.raises(ValueError):
                sheaf.linalg.cholesky(singular)
        return sys.getrefcount(x), sys.getallocatedblocks(), allocated_bytes()

    (references, blocks, size), (later_references, later_blocks, later_size) = work(), work()
    assert later_references == references and later_blocks < blocks + 500 and later_size < size + 16_000


def test_threads_that_evict_each_others_programs(small_cache: _core.Cache) -> None:
    work = [case for name in GENERATORS for case, _ in cases(name, 2)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda case: case.check(case.function(*case.arrays, **case.keywords)), work * 8))


def test_a_call_releases_the_gil() -> None:
    """Python is told never to take the GIL from this thread, so the other runs only if a call gives it up."""
    x = np.ones((64, 1024), complex)
    sheaf.fft.fft(x)
    may_start, has_run = threading.Event(), threading.Event()

    def run_when_allowed() -> None:
        may_start.wait()
        has_run.set()

    other = threading.Thread(target=run_when_allowed)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e4)
    try:
        other.start()
        may_start.set()
        assert any(sheaf.fft.fft(x) is not None and has_run.is_set() for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


BUSY_DAEMONS = """
def keep_busy():
    for n in range(10**9):
        sheaf.fft.fft(np.ones((16, 500 + n % 1000), complex), workers=2)
for _ in range(3):
    threading.Thread(target=keep_busy, daemon=True).start()
"""


def test_fork_while_other_threads_plan_and_execute() -> None:
    run_script(f"""{BUSY_DAEMONS}
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
x = np.ones((256, 1024), complex)
for n in range(2000, 2004):
    sheaf.fft.fft(x, workers=2)
    if (child := os.fork()) == 0:
        cached, new = sheaf.fft.fft(x, workers=2), sheaf.fft.fft(x, n)
        os._exit(0 if np.allclose([cached[:, 0], new[:, 0]], 1024) else 1)
    assert os.waitpid(child, 0)[1] == 0
""")


def test_exit_while_daemon_threads_are_in_calls() -> None:
    run_script(f"""{BUSY_DAEMONS}
import time
# This thread waits in the Python code that the extension calls to build a program.
def build_slowly(*arguments):
    while True:
        time.sleep(0.01)
threading.Thread(target=sheaf._call.call, args=(build_slowly, (), (np.ones(1),), None), daemon=True).start()
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
time.sleep(0.05)
time.lingering = SlowToGo()
""")


def test_sizes_beyond_memory_are_refused() -> None:
    with pytest.raises(MemoryError):
        sheaf.fft.fft(np.ones(2, complex), 2**45)
    with pytest.raises(MemoryError):
        sheaf.fft.fft(np.broadcast_to(1j, (2**45, 4)))


def test_configure(default_settings: None) -> None:
    x = Dice("reproducible").values([37, 128], "complex128")
    sheaf.configure(threads=os.cpu_count(), reproducible=True)
    assert_array_equal(sheaf.fft.fft(x), [sheaf.fft.fft(line) for line in x])
    assert_array_equal(sheaf.fft.fft(x), sheaf.fft.fft(x.T.copy(), axis=0).T)
    with pytest.raises(ValueError, match="threads"):
        sheaf.configure(threads=0)
