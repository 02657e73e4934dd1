"""Element types, and arrays as a recipe sees them: layouts without data."""

from __future__ import annotations

import enum
import math
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sheaf import _constants as c
from sheaf import _core


class Dtype(enum.IntEnum):
    """Each has its name in NumPy and its value in sheaf.h."""

    float16 = c.F16
    bfloat16 = c.BF16
    float32 = c.F32
    float64 = c.F64
    complex64 = c.COMPLEX_F32
    complex128 = c.COMPLEX_F64
    int32 = _core.INT32

    @property
    def bytes(self) -> int:
        return _BYTES[self]

    @property
    def is_complex(self) -> bool:
        return self in (Dtype.complex64, Dtype.complex128)

    @property
    def precision(self) -> Dtype:
        """The real type in which this one is computed."""
        return Dtype.float64 if self in (Dtype.float64, Dtype.complex128) else Dtype.float32

    @property
    def complex(self) -> Dtype:
        return Dtype.complex128 if self.precision == Dtype.float64 else Dtype.complex64


_BYTES = {dtype: int(dtype.name.lstrip(string.ascii_letters)) // 8 for dtype in Dtype}  # a name ends with its bits


def common_dtype(*views: View) -> Dtype:
    """NumPy's promotion, to at least float32."""
    precision = max((view.dtype.precision for view in views), key=lambda dtype: dtype.bytes)
    return precision.complex if any(view.dtype.is_complex for view in views) else precision


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """As numpy.broadcast_shapes, which is slower and takes only 32 axes."""
    rank = max(map(len, shapes))
    extents = [set(axis) - {1} for axis in zip(*([1] * (rank - len(s)) + list(s) for s in shapes), strict=True)]
    if any(len(axis) > 1 for axis in extents):
        raise ValueError(f"the shapes {' and '.join(str(tuple(shape)) for shape in shapes)} cannot be broadcast")
    return tuple(min(axis, default=1) for axis in extents)


@dataclass(frozen=True)
class View:
    slot: int  # which of a call's arrays it is a view of
    dtype: Dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements, and zero along an axis of extent 1
    offset_bytes: int = 0

    @staticmethod
    def dense(slot: int, dtype: Dtype, shape: Sequence[int]) -> View:
        strides = (math.prod(shape[axis + 1 :]) if extent > 1 else 0 for axis, extent in enumerate(shape))
        return View(slot, dtype, tuple(shape), tuple(strides))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_nested(self) -> bool:
        """Whether it is laid out as some slice or transposition of a dense array, as an output must be."""
        reach = 0
        for stride, extent in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if extent > 1 and stride <= reach:
                return self.size == 0
            reach += stride * (extent - 1)
        return True

    def take_axes(self, axes: Sequence[int | None]) -> View:
        """These axes in this order, at index 0 of the others. None is a new axis of extent 1."""
        shape = tuple(1 if axis is None else self.shape[axis] for axis in axes)
        return replace(self, shape=shape, strides=tuple(0 if axis is None else self.strides[axis] for axis in axes))

    def with_new_axis(self, position: int) -> View:
        """The new axis has that negative index."""
        axes: list[int | None] = list(range(self.ndim))
        axes.insert(self.ndim + 1 + position, None)
        return self.take_axes(axes)

    def as_matrices(self) -> View:
        """Each element as a matrix of 1 x 1."""
        return self.take_axes([*range(self.ndim), None, None])

    def transposed(self) -> View:
        return self.take_axes([*range(self.ndim - 2), -1, -2])

    def sliced(self, axis: int, start: int | None, stop: int | None, step: int = 1) -> View:
        indices = range(self.shape[axis])[start:stop:step]
        shape, strides = list(self.shape), list(self.strides)
        shape[axis], strides[axis] = len(indices), strides[axis] * step if len(indices) > 1 else 0
        skipped = indices[0] * self.strides[axis] * self.dtype.bytes if indices else 0
        return View(self.slot, self.dtype, tuple(shape), tuple(strides), self.offset_bytes + skipped)

    def diagonal_blocks(self, order: int) -> View:
        """The whole square blocks along the diagonal of the last two axes, with an axis that counts them."""
        count = self.shape[-1] // order
        strides = (*self.strides[:-2], order * sum(self.strides[-2:]), *self.strides[-2:])
        return replace(self, shape=(*self.shape[:-2], count, order, order), strides=strides)

    def broadcast_to(self, shape: Sequence[int]) -> View:
        if self.ndim > len(shape) or broadcast_shapes(self.shape, shape) != tuple(shape):
            raise ValueError(f"could not broadcast input array from shape {self.shape} into shape {tuple(shape)}")
        return replace(self, shape=tuple(shape), strides=(0,) * (len(shape) - self.ndim) + self.strides)

    def parts(self) -> View:
        """A complex array as a real one, with a last axis for the real and the imaginary part."""
        strides = (*(2 * stride for stride in self.strides), 1)
        return replace(self, dtype=self.dtype.precision, shape=(*self.shape, 2), strides=strides)
