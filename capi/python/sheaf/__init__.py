"""Fast batched FFTs, convolutions, small dense solves and transpositions, on NumPy, PyTorch, JAX and CuPy arrays.

`sheaf.fft` stands in for scipy.fft. `sheaf.signal` has convolution and the short-time FFT, `sheaf.linalg` has what
surrounds the Cholesky factor, and `sheaf.copyto` permutes axes.
"""

from sheaf import _core, fft, linalg, signal
from sheaf._call import configure
from sheaf._copy import copyto

__all__ = ["configure", "copyto", "fft", "linalg", "signal"]
__version__ = _core.version()
