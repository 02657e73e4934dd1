"""Builds the program of a call: see extension/program.hpp.

An operation is a function that takes a Recipe, a View of each input, and the call's options. It checks them, and adds
the steps. It runs once for each layout and set of options, so its speed hardly matters.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Concatenate

from sheaf import _constants as c
from sheaf import _core
from sheaf._view import Dtype, View

# What a plan keeps apart from its workspace and its tables, with its share of the cache's own memory.
_PLAN_BYTES = 16 << 10


@dataclass
class Settings:
    threads: int = 0
    reproducible: bool = False


settings = Settings()


@functools.lru_cache(maxsize=64)
def _handle(backend: int, device: int, threads: int, reproducible: bool) -> _core.Handle:
    return _core.Handle(backend, device, threads, reproducible)


class Overlap(enum.IntEnum):
    """Of an input with `out`."""

    none = 0
    same_start = 1
    other = 2


def table_bytes(lengths: Sequence[int], dtype: Dtype) -> int:
    """A bound on the tables of transforms along axes of these lengths. Those with a large prime factor come nearest."""
    return 8 * dtype.complex.bytes * sum(lengths)


class Recipe:
    def __init__(self, layouts: Sequence[_core._Layout], has_out: bool, device: int | None) -> None:
        views = [
            View(slot, Dtype(dtype), tuple(shape), tuple(strides))
            for slot, (dtype, shape, strides, _, _) in enumerate(layouts)
        ]
        self._writable = [writable for *_, writable, _ in layouts]
        self._overlaps = [Overlap(overlap) for *_, overlap in layouts]
        self._slots = len(views)
        self.out = views.pop() if has_out else None
        self.inputs = views
        self.threads = settings.threads  # for the plans that follow
        self._device = device
        self._program = _core.Program(self.handle, device is None)
        self._program.bytes = _PLAN_BYTES
        self._results: list[int] = []
        self._staged: View | None = None  # the result, where it cannot be made in `out` itself
        if self.out is not None and not self._writable[-1]:
            raise ValueError("the output array is read-only")
        if self.out is not None and not self.out.is_nested:
            raise ValueError("the output array's elements overlap or are interleaved")

    @property
    def handle(self) -> _core.Handle:
        if self._device is None:
            return _handle(c.BACKEND_CPU, 0, self.threads, settings.reproducible)
        return _handle(c.BACKEND_CUDA, self._device, 0, settings.reproducible)

    def finish(self) -> _core.Program:
        if self._staged is not None and self.out is not None:
            self.copy(self.out, self._staged)
        self._program.results = self._results
        return self._program

    # Arrays

    def temporary(self, shape: Sequence[int], dtype: Dtype) -> View:
        if max(shape, default=0) >> 63:
            raise ValueError(f"an array of shape {tuple(shape)} is too big")
        self._program.allocate(dtype, shape)
        self._slots += 1
        return View.dense(self._slots - 1, dtype, shape)

    def is_temporary(self, view: View) -> bool:
        return view.slot >= len(self._writable)

    def may_overwrite(self, given: View) -> bool:
        return self._writable[given.slot] and given.is_nested

    def converted(self, view: View, dtype: Dtype) -> View:
        """The view itself if it has that type, and otherwise a copy. An axis that is broadcast stays so."""
        if view.dtype == dtype:
            return view
        distinct = view
        for axis, stride in enumerate(view.strides):
            distinct = distinct.sliced(axis, 0, 1) if stride == 0 else distinct
        return self.copy(self.temporary(distinct.shape, dtype), distinct).broadcast_to(view.shape)

    def returns(self, view: View) -> View:
        """Adds a whole array to what the call returns."""
        self._results.append(view.slot)
        return view

    def result(self, shape: Sequence[int], dtype: Dtype, *, over: View | None = None, overwrite: bool = False) -> View:
        """Where to compute the call's result. It shares no memory with an input, unless it is `over`.

        `over` is an input that the operation can work on in place. It is used if the caller gave it as `out`, or with
        `overwrite`.
        """
        shape, out = tuple(shape), self.out
        if over is not None and (over.shape, over.dtype) != (shape, dtype):
            over = None
        if out is None:
            if over is not None and overwrite and self.may_overwrite(over):
                return self.returns(over)
            return self.returns(self.temporary(shape, dtype))
        if out.shape != shape:
            raise ValueError(f"the output array has the shape {out.shape}, but the result has {shape}")
        self.returns(out)
        met = [view.slot for view in self.inputs if self._overlaps[view.slot] != Overlap.none]
        if out.dtype == dtype and not met:
            return out
        if over is not None and [replace(out, slot=slot) for slot in met] == [over] and self._is_in_place(over, out):
            return over
        self._staged = self.temporary(shape, dtype)
        return self._staged

    def _is_in_place(self, source: View, target: View) -> bool:
        if self.out is not None and target.slot == self.out.slot and source.slot < len(self.inputs):
            return self._overlaps[source.slot] == Overlap.same_start and source.offset_bytes == target.offset_bytes
        return (source.slot, source.offset_bytes) == (target.slot, target.offset_bytes)

    def flags(self, source: View, target: View) -> int:
        """The flags of a plan that reads one view and writes the other."""
        return c.BROADCAST | (c.IN_PLACE if self._is_in_place(source, target) else 0)

    # Steps

    def execute(
        self,
        plan: _core.Plan,
        operands: Sequence[View | None],
        *,
        loops: Sequence[tuple[int, Sequence[int]]] = (),
        tables: int = 0,
    ) -> None:
        places = [(-1, 0) if view is None else (view.slot, view.offset_bytes) for view in operands]
        self._program.execute(plan, places, loops)
        self._program.bytes += _PLAN_BYTES + plan.workspace_bytes + tables

    def inspect(self, values: View, batch: Sequence[int], complaint: str) -> None:
        """Raises LinAlgError for a matrix whose `info` is not zero, or that has a zero among other `values`."""
        if values.size > 0:
            each = values.shape[-1] if values.ndim > len(batch) else 1
            self._program.inspect(values.slot, values.dtype, batch, each, complaint)

    def copy(self, target: View, source: View, *, conjugate: bool = False) -> View:
        """Broadcasts and converts as numpy.copyto does, and returns the target."""
        if source.dtype.is_complex and not target.dtype.is_complex:
            raise TypeError(f"cannot cast {source.dtype.name} to {target.dtype.name} according to the rule 'same_kind'")
        source = source.broadcast_to(target.shape)
        conjugate = conjugate and source.dtype.is_complex
        if target.dtype.is_complex and not source.dtype.is_complex:
            self._scaled_copy(target.parts().sliced(-1, 0, 1), source.with_new_axis(-1), c.OP_NONE, 1)
            self.zero(target.parts().sliced(-1, 1, 2))
        elif source != target or conjugate:
            self._scaled_copy(target, source, c.OP_CONJUGATE if conjugate else c.OP_NONE, 1)
        return target

    def zero(self, target: View) -> None:
        self._scaled_copy(target, target, c.OP_NONE, 0)

    def _scaled_copy(self, target: View, source: View, op: int, alpha: float) -> None:
        if target.size == 0:
            return
        # NumPy allows more axes than the library, but not so many that are longer than 1.
        axes = [axis for axis, extent in enumerate(target.shape) if extent > 1]
        a, b = source.take_axes(axes), target.take_axes(axes)
        plan = self.handle.copy(self.flags(a, b), a.dtype, b.dtype, op, b.shape, a.strides, b.strides, alpha)
        self.execute(plan, [a, b])


Build = Callable[[tuple[Any, ...], list[Any], bool, Any], _core.Program]


def operation(add_steps: Callable[Concatenate[Recipe, ...], None]) -> Build:
    """Makes an operation into what the extension calls when it has no program for a call."""

    def build(options: tuple[Any, ...], layouts: list[Any], has_out: bool, device: Any) -> _core.Program:
        recipe = Recipe(layouts, has_out, None if device is None else device.index)
        add_steps(recipe, *recipe.inputs, *options)
        return recipe.finish()

    return build
