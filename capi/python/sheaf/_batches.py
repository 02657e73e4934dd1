"""Steps on stacks of matrices. A plan has one batch axis, so the others become loops around it."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sheaf import _core
from sheaf._recipe import Recipe
from sheaf._view import Dtype, View

_NO_BATCH = (0,) * 7


@dataclass
class _Axis:
    extent: int
    strides: list[int]  # of each operand


def _fused_axes(batch: Sequence[int], views: Sequence[View | None]) -> list[_Axis]:
    """The batch's axes, with neighbours joined where every operand allows it. There is at least one."""
    axes: list[_Axis] = []
    for index, extent in enumerate(batch):
        strides = [0 if view is None else view.strides[index] for view in views]
        if axes and axes[-1].strides == [extent * stride for stride in strides]:
            axes[-1] = _Axis(axes[-1].extent * extent, strides)
        elif extent > 1:
            axes.append(_Axis(extent, strides))
    return axes or [_Axis(1, [0] * len(views))]


def execute_on_stacks(
    recipe: Recipe,
    create: Callable[..., _core.Plan],
    batch: Sequence[int],
    stacks: Sequence[View | None],
    info: View | None = None,
) -> None:
    """Plans by `create`, which takes a description of each stack, and executes on the stacks and then on `info`.

    The stacks' leading axes are broadcast to `batch`. `info` is dense, and of that shape.
    """
    if math.prod(batch) == 0:
        return
    views = [view and view.broadcast_to((*batch, *view.shape[-2:])) for view in stacks]
    outer = _fused_axes(batch, views)
    extents = [axis.extent for axis in outer]
    longest = max(reversed(range(len(outer))), key=extents.__getitem__)
    inner = outer.pop(longest)
    described = [
        _NO_BATCH if view is None else (view.dtype, inner.extent, *view.shape[-2:], stride, *view.strides[-2:])
        for view, stride in zip(views, inner.strides, strict=True)
    ]
    execute = functools.partial(_execute, recipe, create(*described), outer)
    if info is None:
        execute(views)
        return

    # Each execution writes its `info` contiguously. That is out of order unless the plan's axis is the last.
    is_in_order = longest == len(outer)
    shape = [axis.extent for axis in (*outer, inner)]
    written = View.dense(info.slot, Dtype.int32, shape) if is_in_order else recipe.temporary(shape, Dtype.int32)
    for axis, stride in zip(outer, written.strides, strict=False):
        axis.strides.append(stride)
    execute([*views, written])
    if not is_in_order:
        # A plain copy keeps every bit, so float32 can carry the integers.
        in_order = written.take_axes([*range(longest), -1, *range(longest, len(outer))])
        recipe.copy(View.dense(info.slot, Dtype.float32, extents), replace(in_order, dtype=Dtype.float32))


def _execute(recipe: Recipe, plan: _core.Plan, outer: Sequence[_Axis], operands: Sequence[View | None]) -> None:
    sizes = [0 if view is None else view.dtype.bytes for view in operands]
    loops = [(axis.extent, [math.prod(pair) for pair in zip(axis.strides, sizes, strict=True)]) for axis in outer]
    recipe.execute(plan, operands, loops=loops)


def zero_upper_triangle(recipe: Recipe, matrices: View) -> None:
    """The part above the diagonal is the top right quarters of the diagonal blocks of order 2, 4, 8 and so on."""
    n, half = matrices.shape[-1], 1
    while half < n:
        whole = n - n % (2 * half)
        for blocks in (matrices.diagonal_blocks(2 * half), matrices.sliced(-2, whole, n).sliced(-1, whole, n)):
            recipe.zero(blocks.sliced(-2, 0, half).sliced(-1, half, None))
        half *= 2
