"""The operations behind sheaf.fft: SciPy's rules for arguments, and the steps of each kind of transform."""

from __future__ import annotations

import itertools
import numbers
import operator
import os
from collections.abc import Sequence
from typing import Any

from sheaf import _constants as c
from sheaf._recipe import Recipe, operation, table_bytes
from sheaf._view import View

# The FFT of real data mirrors a half spectrum, by a number of copies that doubles with each axis.
_MOST_MIRRORED_AXES = 4
_FROM_HALF_SPECTRUM = ("irfft", "hfft")


def _integers(values: Any, name: str) -> list[int]:
    listed: Any = [values] if isinstance(values, numbers.Number) else values
    try:
        return [operator.index(value) for value in listed]
    except TypeError as error:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from error


def checked_axes(x: View, axes: Any) -> list[int]:
    """Counted from 0. None is all of them."""
    listed = list(range(x.ndim)) if axes is None else _integers(axes, "axes")
    if any(not -x.ndim <= axis < x.ndim for axis in listed):
        raise ValueError("axes exceeds dimensionality of input")
    listed = [axis % x.ndim for axis in listed]
    if len(set(listed)) != len(listed):
        raise ValueError("all axes must be unique")
    return listed


def _threads(workers: Any) -> int:
    workers, cores = operator.index(workers), os.cpu_count() or 1
    if workers == 0:
        raise ValueError("workers must not be zero")
    if workers < -cores:
        raise ValueError(f"workers value out of range; got {workers}, must not be less than {-cores}")
    return int(min(workers, cores) if workers > 0 else cores + 1 + workers)


def _scaling(norm: Any, is_inverse: bool) -> int:
    if norm == "ortho":
        return c.SCALE_BY_SQRT_SIZE
    if norm not in {None, "backward", "forward"}:
        raise ValueError(f'Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"')
    return c.SCALE_BY_SIZE if is_inverse != (norm == "forward") else c.SCALE_NONE


class _Transform:
    """One call's transform along `axes`, with their `lengths`."""

    def __init__(self, recipe: Recipe, axes: list[int], lengths: list[int], scaling: int, overwrite: bool) -> None:
        self.recipe, self.axes, self.lengths, self.scaling, self.overwrite = recipe, axes, lengths, scaling, overwrite

    def shape_of(self, x: View, *, halved: bool = False) -> list[int]:
        shape = list(x.shape)
        for axis, length in zip(self.axes, self.lengths, strict=True):
            shape[axis] = length // 2 + 1 if halved and axis == self.axes[-1] else length
        return shape

    def step(self, kind: int, source: View, target: View, flags: int = 0) -> None:
        if target.size == 0:
            return
        is_fft = kind < c.DCT_I
        # NumPy allows more axes than the library, so those of one point are left out. An FFT along them does nothing.
        idle = {axis for axis, extent in enumerate(target.shape) if extent == 1 == source.shape[axis]}
        idle -= set(self.axes[-1:] if is_fft else self.axes)
        kept = [axis for axis in range(target.ndim) if axis not in idle]
        x, y = source.take_axes(kept), target.take_axes(kept)
        axes = [kept.index(axis) for axis in self.axes if axis not in idle]
        lengths = [length for axis, length in zip(self.axes, self.lengths, strict=True) if axis not in idle]
        flags |= self.recipe.flags(x, y) | c.CROP_OR_PAD
        create = self.recipe.handle.fft if is_fft else self.recipe.handle.dct
        plan = create(flags, kind, x.dtype.precision, x.shape, axes, lengths, x.strides, y.strides, self.scaling)
        self.recipe.execute(plan, [x, y], tables=table_bytes(self.lengths, x.dtype))

    def complex(self, x: View, is_inverse: bool) -> None:
        result = self.recipe.result(self.shape_of(x), x.dtype.complex, over=x, overwrite=self.overwrite)
        if x.dtype.is_complex or len(self.axes) > _MOST_MIRRORED_AXES:
            self.step(c.FFT_INVERSE if is_inverse else c.FFT_FORWARD, self.recipe.converted(x, result.dtype), result)
            return
        # As in SciPy, the spectrum of real data is exactly Hermitian. Its inverse is the conjugate of its forward.
        half = result.sliced(self.axes[-1], 0, self.lengths[-1] // 2 + 1)
        self.step(c.FFT_REAL_FORWARD, self.recipe.converted(x, x.dtype.precision), half)
        self._mirror(result, conjugate=not is_inverse)
        if is_inverse:
            self.recipe.copy(half, half, conjugate=True)

    def _mirror(self, spectrum: View, *, conjugate: bool) -> None:
        """Fills each bin k beyond the half spectrum from bin -k."""
        *others, last = self.axes
        n = self.lengths[-1]
        upper, lower = spectrum.sliced(last, n // 2 + 1, n), spectrum.sliced(last, (n - 1) // 2, 0, -1)
        # Along another axis, index 0 is its own mirror image, and the rest are reversed.
        for at_zero in itertools.product((True, False), repeat=len(others)):
            target, source = upper, lower
            for axis, is_at_zero in zip(others, at_zero, strict=True):
                target = target.sliced(axis, 0, 1) if is_at_zero else target.sliced(axis, 1, None)
                source = source.sliced(axis, 0, 1) if is_at_zero else source.sliced(axis, None, 0, -1)
            self.recipe.copy(target, source, conjugate=conjugate)

    def to_half_spectrum(self, x: View, *, conjugate: bool) -> None:
        if x.dtype.is_complex:
            raise TypeError("x must be a real sequence")
        result = self.recipe.result(self.shape_of(x, halved=True), x.dtype.complex)
        self.step(c.FFT_REAL_FORWARD, self.recipe.converted(x, x.dtype.precision), result)
        self.recipe.copy(result, result, conjugate=conjugate)

    def from_half_spectrum(self, x: View, *, conjugate: bool) -> None:
        result = self.recipe.result(self.shape_of(x), x.dtype.precision)
        if conjugate or not x.dtype.is_complex:
            x = self.recipe.copy(self.recipe.temporary(x.shape, x.dtype.complex), x, conjugate=conjugate)
        may_destroy = self.recipe.is_temporary(x) or (self.overwrite and self.recipe.may_overwrite(x))
        self.step(c.FFT_REAL_INVERSE, x, result, c.DESTROY_INPUT if may_destroy else 0)

    def trigonometric(self, x: View, first_kind: int, number: Any, is_inverse: bool, orthogonalize: bool) -> None:
        if operator.index(number) not in (1, 2, 3, 4):
            raise ValueError(f"invalid {'DCT' if first_kind == c.DCT_I else 'DST'} type {number}")
        kind = first_kind - 1 + (5 - number if is_inverse and number in (2, 3) else number)
        if kind == c.DCT_I and 1 in self.lengths:
            raise RuntimeError("a DCT of type 1 needs at least 2 points")  # SciPy's exception
        dtype = x.dtype if x.dtype.is_complex else x.dtype.precision
        result = self.recipe.result(self.shape_of(x), dtype, over=x, overwrite=self.overwrite)
        x = self.recipe.converted(x, dtype)
        if dtype.is_complex:
            x, result = x.parts(), result.parts()
        self.step(kind, x, result, c.ORTHOGONALIZE if orthogonalize else 0)


def _add_transform(
    recipe: Recipe, x: View, name: str, axes: list[int], lengths: list[int], options: Sequence[Any]
) -> None:
    """`name` is that of the function along one axis. `options` are its other arguments, in the order of fft.py."""
    norm, overwrite_x, workers, *own_options = options
    is_inverse, family = name.startswith("i"), name.removeprefix("i")
    if family.endswith("fft") and own_options[0] is not None:
        raise NotImplementedError("Sheaf caches its own plans, and takes no other")
    if any(length < 1 for length in lengths):
        raise ValueError(f"invalid number of data points ({lengths}) specified")
    if workers is not None:
        recipe.threads = _threads(workers)
    transform = _Transform(recipe, axes, lengths, _scaling(norm, is_inverse), bool(overwrite_x))
    if not axes:
        if family in ("rfft", "hfft"):
            raise ValueError("at least 1 axis must be transformed")
        if recipe.out is None:
            recipe.returns(x)
        else:
            recipe.copy(recipe.result(x.shape, x.dtype, over=x), x)
    elif family == "fft":
        transform.complex(x, is_inverse)
    elif family in ("dct", "dst"):
        orthogonalize, number = own_options
        orthogonalize = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
        transform.trigonometric(x, c.DCT_I if family == "dct" else c.DST_I, number, is_inverse, orthogonalize)
    elif name in _FROM_HALF_SPECTRUM:
        transform.from_half_spectrum(x, conjugate=family == "hfft")
    else:
        transform.to_half_spectrum(x, conjugate=family == "hfft")


@operation
def along_axis(recipe: Recipe, x: View, name: str, n: Any, axis: Any, *options: Any) -> None:
    if not -x.ndim <= operator.index(axis) < x.ndim:
        raise IndexError(f"axis {axis} is out of range for an array of {x.ndim} dimensions")
    if n is None:
        n = 2 * (x.shape[axis] - 1) if name in _FROM_HALF_SPECTRUM else x.shape[axis]
    _add_transform(recipe, x, name, [operator.index(axis) % x.ndim], [operator.index(n)], options)


@operation
def along_axes(recipe: Recipe, x: View, name: str, s: Any, axes: Any, *options: Any) -> None:
    listed = checked_axes(x, axes)
    if s is None:
        lengths = [x.shape[axis] for axis in listed]
        if name in _FROM_HALF_SPECTRUM and lengths and lengths[-1] > 1:
            lengths[-1] = 2 * (lengths[-1] - 1)
    else:
        lengths = _integers(s, "shape")
        if axes is None and len(lengths) > x.ndim:
            raise ValueError("shape requires more axes than are present")
        if axes is None:
            listed = listed[x.ndim - len(lengths) :]
        if listed and len(listed) != len(lengths):
            raise ValueError("when given, axes and shape arguments have to be of the same length")
        lengths = [x.shape[axis] if length == -1 else length for axis, length in zip(listed, lengths, strict=False)]
    _add_transform(recipe, x, name, listed, lengths, options)
