"""Runs SciPy's own tests with Sheaf as its FFT backend: scipy_suite.py quick|full [PYTEST_ARGUMENTS]."""

import os
import sys
from pathlib import Path
from typing import Any

import pytest
import scipy.fft

import sheaf

SCIPY = Path(scipy.__file__).parent
PARTS = {
    "quick": [
        "fft/tests/test_basic.py",
        "fft/tests/test_multithreading.py",
        "fft/tests/test_real_transforms.py",
        "signal/tests/test_czt.py",
        "signal/tests/test_signaltools.py::TestFFTConvolve",
        "signal/tests/test_signaltools.py::TestHilbert",
        "signal/tests/test_signaltools.py::TestResample",
        "signal/tests/test_spectral.py::TestSTFT",
        "signal/tests/test_spectral.py::TestWelch",
    ],
    # All of scipy.fft's, and those of each module of scipy.signal that calls it.
    "full": [
        "fft",
        *(f"signal/tests/test_{name}.py" for name in ("czt", "filter_design", "fir_filter_design", "max_len_seq")),
        *(f"signal/tests/test_{name}.py" for name in ("short_time_fft", "signaltools", "spectral", "windows")),
    ],
}
# These want the same bits from two layouts, or from an item alone and in a batch, which Sheaf gives on request.
NEED_REPRODUCIBLE = ("test_fft_with_order", "TestPeriodogram::test_nd_axis", "test_hilbert_axisN")
# This asks for the last bits of SciPy's own engine, which its fresh child processes use. It may pass or fail.
EXCUSED = "test_multiprocess["


class Plugin:
    """Is the backend too, to count the calls that Sheaf serves."""

    __ua_domain__ = sheaf.fft.backend.__ua_domain__

    def __init__(self, always_reproducible: bool) -> None:
        self.always_reproducible = always_reproducible
        self.served = 0

    def __ua_function__(self, *call: Any) -> Any:
        result = sheaf.fft.backend.__ua_function__(*call)
        self.served += result is not NotImplemented
        return result

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # A global backend reaches the threads that some tests start. SciPy's own takes what Sheaf declines.
        scipy.fft.set_global_backend(self)
        sheaf.configure(reproducible=self.always_reproducible or any(name in item.nodeid for name in NEED_REPRODUCIBLE))
        if EXCUSED in item.nodeid:
            item.add_marker(pytest.mark.xfail(reason="it wants SciPy's own bits", raises=AssertionError))


def main(part: str, *arguments: str) -> int:
    scipy.fft.register_backend("scipy")
    # Which two plans agree to the last bit depends on the processor, and the part that CI runs must not.
    plugin = Plugin(always_reproducible=part == "quick")
    options = ["-q", "-rfEx", "-p", "no:cacheprovider", "-c", os.devnull, f"--rootdir={SCIPY}", "--disable-warnings"]
    if part == "quick":
        options += ["-m", "not slow", "-k", "not multiprocess"]
    status = pytest.main([*options, *(str(SCIPY / name) for name in PARTS[part]), *arguments], [plugin])
    print(f"Sheaf served {plugin.served} calls")
    return int(status or plugin.served == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
