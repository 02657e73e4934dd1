"""sheaf.copyto."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sheaf._call import cache, call_converted
from sheaf._core import is_usable
from sheaf._libraries import Array, Host, Input, gpu_of, is_foreign, library_of
from sheaf._recipe import Recipe, operation
from sheaf._view import View

# A plain copy keeps every bit, so these types can carry any other of their size.
_CARRIERS = {np.dtype(name).itemsize: name for name in ("float16", "float32", "float64", "complex128")}


@operation
def _copy(recipe: Recipe, source: View) -> None:
    assert recipe.out is not None
    extra = max(source.ndim - recipe.out.ndim, 0)
    if all(extent == 1 for extent in source.shape[:extra]):
        source = source.take_axes(range(extra, source.ndim))
    recipe.copy(recipe.returns(recipe.out), source)


def _copy_between_numpy_arrays(dst: NDArray[Any], src: Any) -> None:
    """For types and alignments that the library does not take as they are."""
    if isinstance(src, np.ndarray):
        dst, src = np.asarray(dst), np.asarray(src)
        # The gaps in a view of some of a record's fields hold the other fields, so records are not copied whole.
        if src.dtype == dst.dtype and not dst.dtype.hasobject and dst.dtype.names is None and dst.itemsize in _CARRIERS:
            dst, src = dst.view(_CARRIERS[dst.itemsize]), src.view(_CARRIERS[dst.itemsize])
        if cache.run(_copy, (), (src,), dst, None) is not None:
            return
    np.copyto(dst, src)


def _as_numpy(array: Any) -> Any:
    return np.from_dlpack(library_of(array).resolved()) if is_foreign(array) else array


def copyto(dst: Array, src: Input) -> None:
    """Copies `src` into `dst`, with broadcasting and conversion, as numpy.copyto does.

    It is the fast way to permute axes. The two may share memory.

    >>> volume = np.arange(24.0).reshape(2, 3, 4)
    >>> permuted = np.empty((4, 2, 3), np.float32)
    >>> sheaf.copyto(permuted, volume.transpose(2, 0, 1))
    >>> permuted[1]
    array([[ 1.,  5.,  9.],
           [13., 17., 21.]], dtype=float32)
    """
    if not isinstance(dst, np.ndarray) and not is_foreign(dst):
        raise TypeError(f"dst must be an array, not {type(dst).__name__}")
    if cache.run(_copy, (), (src,), dst, None) is not None:
        return
    foreign = [array for array in (dst, src) if is_foreign(array)]
    if foreign and (gpu_of(foreign) is not None or is_usable(Host(None).output(dst))):
        call_converted(_copy, (), (src,), dst)
    else:
        _copy_between_numpy_arrays(_as_numpy(dst), _as_numpy(src))
