"""Discrete Fourier, cosine and sine transforms, with the signatures, results and exceptions of scipy.fft.

The functions share these arguments.

x            An array of NumPy, PyTorch, JAX or CuPy, or anything that NumPy converts. The result is of the same kind.
n, s         The length of each transformed axis. `x` is cut to it, or padded with zeros.
axis, axes   The axes to transform. The others are a batch, which is far faster than a loop of calls.
norm         The direction that is divided by the size: "backward" (the default), "forward", or "ortho" for both by
             its root.
overwrite_x  Allows the call to destroy `x`, and to put the result there.
workers      The most threads to use; a negative number counts back from the cores. By default Sheaf chooses.
plan         Must be None: plans are cached.
out          An array of the result's shape to write it to. It may be `x`, or overlap it.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from sheaf import _constants, _core
from sheaf._call import call
from sheaf._libraries import Array, Input, UnsupportedTypeError
from sheaf._transforms import along_axes, along_axis

__all__ = [
    "fft", "ifft", "rfft", "irfft", "hfft", "ihfft",
    "fft2", "ifft2", "rfft2", "irfft2", "hfft2", "ihfft2",
    "fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn",
    "dct", "idct", "dst", "idst", "dctn", "idctn", "dstn", "idstn",
    "next_fast_len", "backend",
]  # fmt: skip

_Length: TypeAlias = SupportsIndex | None
_Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None

# The signatures are SciPy's, and are easier to compare on two lines than on ten.
# fmt: off


def fft(x: Input, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
        overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The discrete Fourier transform along one axis.

    >>> sheaf.fft.fft([0, 1, 0, 0]).imag + 0
    array([ 0., -1.,  0.,  1.])
    """
    return call(along_axis, ("fft", n, axis, norm, overwrite_x, workers, plan), (x,), out)


def ifft(x: Input, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `fft`.

    >>> sheaf.fft.ifft([4, 0, 0, 0]).real
    array([1., 1., 1., 1.])
    """
    return call(along_axis, ("ifft", n, axis, norm, overwrite_x, workers, plan), (x,), out)


def rfft(x: Input, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT of real data along one axis: its n//2 + 1 bins from frequency zero up.

    >>> sheaf.fft.rfft([1, 0, 1, 0]).real
    array([2., 0., 2.])
    """
    return call(along_axis, ("rfft", n, axis, norm, overwrite_x, workers, plan), (x,), out)


def irfft(x: Input, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `rfft`. `n` is the real result's length: by default 2*(m - 1), for m bins.

    >>> sheaf.fft.irfft([2, 0, 2])
    array([1., 0., 1., 0.])
    """
    return call(along_axis, ("irfft", n, axis, norm, overwrite_x, workers, plan), (x,), out)


def hfft(x: Input, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT of Hermitian data, of which `x` is the first half. It is real, and `n` is as in `irfft`.

    >>> sheaf.fft.hfft([1, 2, 3])
    array([ 8., -2.,  0., -2.])
    """
    return call(along_axis, ("hfft", n, axis, norm, overwrite_x, workers, plan), (x,), out)


def ihfft(x: Input, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `hfft`.

    >>> sheaf.fft.ihfft([8, -2, 0, -2]).real
    array([1., 2., 3.])
    """
    return call(along_axis, ("ihfft", n, axis, norm, overwrite_x, workers, plan), (x,), out)


def fft2(x: Input, s: _Integers = None, axes: _Integers = (-2, -1), norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT along two axes.

    >>> sheaf.fft.fft2([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return call(along_axes, ("fft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def ifft2(x: Input, s: _Integers = None, axes: _Integers = (-2, -1), norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `fft2`.

    >>> sheaf.fft.ifft2([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return call(along_axes, ("ifft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def rfft2(x: Input, s: _Integers = None, axes: _Integers = (-2, -1), norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT of real data along two axes, of which the last is halved.

    >>> sheaf.fft.rfft2(np.ones((100, 8, 8))).shape
    (100, 8, 5)
    """
    return call(along_axes, ("rfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def irfft2(x: Input, s: _Integers = None, axes: _Integers = (-2, -1), norm: _Norm = None,
           overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `rfft2`. `s` is the real result's shape.

    >>> sheaf.fft.irfft2(np.ones((100, 8, 5)), s=(8, 9)).shape
    (100, 8, 9)
    """
    return call(along_axes, ("irfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def hfft2(x: Input, s: _Integers = None, axes: _Integers = (-2, -1), norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT of Hermitian data along two axes. It is real, and `s` is its shape.

    >>> sheaf.fft.hfft2([[1, 2], [3, 5]]).tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return call(along_axes, ("hfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def ihfft2(x: Input, s: _Integers = None, axes: _Integers = (-2, -1), norm: _Norm = None,
           overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `hfft2`.

    >>> sheaf.fft.ihfft2([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return call(along_axes, ("ihfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def fftn(x: Input, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT along any axes: by default all, or the last len(s).

    >>> sheaf.fft.fftn(np.ones((2, 3, 4)), s=(8, 8)).shape
    (2, 8, 8)
    """
    return call(along_axes, ("fft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def ifftn(x: Input, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `fftn`.

    >>> sheaf.fft.ifftn(np.ones((2, 2, 2))).real.ravel()
    array([1., 0., 0., 0., 0., 0., 0., 0.])
    """
    return call(along_axes, ("ifft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def rfftn(x: Input, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT of real data along any axes, of which the last listed is halved.

    >>> sheaf.fft.rfftn(np.ones((6, 4, 2)), axes=(1, 0)).shape
    (4, 4, 2)
    """
    return call(along_axes, ("rfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def irfftn(x: Input, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
           overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `rfftn`. `s` is the real result's shape.

    >>> sheaf.fft.irfftn(np.ones((4, 4, 3))).shape
    (4, 4, 4)
    """
    return call(along_axes, ("irfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def hfftn(x: Input, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The FFT of Hermitian data along any axes. It is real, and `s` is its shape.

    >>> sheaf.fft.hfftn(np.ones((4, 4, 3)), s=(4, 4, 5)).shape
    (4, 4, 5)
    """
    return call(along_axes, ("hfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def ihfftn(x: Input, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
           overwrite_x: bool = False, workers: int | None = None, *, plan: None = None, out: Array = None) -> Array:
    """The inverse of `hfftn`.

    >>> sheaf.fft.ihfftn(np.ones((4, 4, 5))).shape
    (4, 4, 3)
    """
    return call(along_axes, ("ihfft", s, axes, norm, overwrite_x, workers, plan), (x,), out)


def dct(x: Input, type: int = 2, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
        overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
        out: Array = None) -> Array:
    """The discrete cosine transform of type 1 to 4 along one axis.

    `orthogonalize` weights the first and last points so that the transform is orthogonal with norm="ortho", and is
    the default there.

    >>> sheaf.fft.dct([1, 1, 1, 1], norm="ortho").round(9) + 0
    array([2., 0., 0., 0.])
    """
    return call(along_axis, ("dct", n, axis, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def idct(x: Input, type: int = 2, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
         out: Array = None) -> Array:
    """The inverse of `dct` of the same type.

    >>> sheaf.fft.idct([8, 0, 0, 0])
    array([1., 1., 1., 1.])
    """
    return call(along_axis, ("idct", n, axis, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def dst(x: Input, type: int = 2, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
        overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
        out: Array = None) -> Array:
    """The discrete sine transform of type 1 to 4 along one axis. `orthogonalize` is as in `dct`.

    >>> sheaf.fft.dst([1, -1, 1, -1]).round(9) + 0
    array([0., 0., 0., 8.])
    """
    return call(along_axis, ("dst", n, axis, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def idst(x: Input, type: int = 2, n: _Length = None, axis: SupportsIndex = -1, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
         out: Array = None) -> Array:
    """The inverse of `dst` of the same type.

    >>> sheaf.fft.idst([0, 0, 0, 8])
    array([ 1., -1.,  1., -1.])
    """
    return call(along_axis, ("idst", n, axis, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def dctn(x: Input, type: int = 2, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, *, orthogonalize: bool | None = None,
         out: Array = None) -> Array:
    """`dct` along any axes: by default all, or the last len(s).

    >>> sheaf.fft.dctn(np.ones((3, 8, 8)), axes=(1, 2), norm="ortho")[:, 0, 0]
    array([8., 8., 8.])
    """
    return call(along_axes, ("dct", s, axes, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def idctn(x: Input, type: int = 2, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
          out: Array = None) -> Array:
    """The inverse of `dctn` of the same type.

    >>> sheaf.fft.idctn([[16, 0], [0, 0]]).ravel()
    array([1., 1., 1., 1.])
    """
    return call(along_axes, ("idct", s, axes, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def dstn(x: Input, type: int = 2, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
         overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
         out: Array = None) -> Array:
    """`dst` along any axes: by default all, or the last len(s).

    >>> sheaf.fft.dstn([[1, -1], [-1, 1]]).round(9).ravel() + 0
    array([ 0.,  0.,  0., 16.])
    """
    return call(along_axes, ("dst", s, axes, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


def idstn(x: Input, type: int = 2, s: _Integers = None, axes: _Integers = None, norm: _Norm = None,
          overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None, *,
          out: Array = None) -> Array:
    """The inverse of `dstn` of the same type.

    >>> sheaf.fft.idstn([[0, 0], [0, 16]]).ravel()
    array([ 1., -1., -1.,  1.])
    """
    return call(along_axes, ("idst", s, axes, norm, overwrite_x, workers, orthogonalize, type), (x,), out)


# fmt: on


def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The length of at least `target` at which Sheaf's complex or real FFT is cheapest, for data that may be padded.

    It need not be SciPy's answer, which suits SciPy's FFT.

    >>> sheaf.fft.next_fast_len(1021)
    1024
    """
    length = operator.index(target)
    if not 0 <= length <= 2**60:
        raise ValueError(f"Target length is {length}, but must be from 0 to 2**60")
    return length and _core.fast_length(_constants.FFT_REAL_FORWARD if real else _constants.FFT_FORWARD, length)


class _Backend:
    """Makes scipy.fft call Sheaf, and with it all that SciPy builds on scipy.fft.

    SciPy itself goes on serving long double, `plan`, `fht` and `ifht`.

    >>> import scipy.fft
    >>> with scipy.fft.set_backend(sheaf.fft.backend):
    ...     scipy.fft.rfft([1, 0, 1, 0]).real
    array([2., 0., 2.])
    """

    __ua_domain__ = "numpy.scipy.fft"

    @staticmethod
    def __ua_function__(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if method.__name__ not in __all__ or kwargs.get("plan") is not None:
            return NotImplemented
        function = globals()[method.__name__]
        # SciPy's default is 1, so only a larger number is known to come from scipy.fft.set_workers.
        workers = sys.modules["scipy.fft"].get_workers()
        if (
            workers > 1
            and kwargs.get("workers") is None
            and len(args) <= function.__code__.co_varnames.index("workers")
        ):
            kwargs = kwargs | {"workers": workers}
        try:
            return function(*args, **kwargs)
        except UnsupportedTypeError:
            return NotImplemented


backend = _Backend()
