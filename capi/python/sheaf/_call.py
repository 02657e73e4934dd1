"""The way of every call from its arrays to its program."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sheaf import _core
from sheaf._libraries import Device, Host, gpu_of, is_foreign, library_of
from sheaf._recipe import Build, settings

cache = _core.Cache(256 << 20)


def call(build: Build, options: tuple[Any, ...], inputs: tuple[Any, ...], out: Any) -> Any:
    result = cache.run(build, options, inputs, out, None)
    return call_converted(build, options, inputs, out) if result is None else result


def call_converted(build: Build, options: tuple[Any, ...], inputs: tuple[Any, ...], out: Any) -> Any:
    """For a call with anything but plain NumPy arrays of the library's types."""
    foreign = [array for array in (*inputs, out) if is_foreign(array)]
    library, gpu = library_of(foreign[0]) if foreign else None, gpu_of(foreign)
    if library is None or gpu is None:
        return _call_at(Host(library), build, options, inputs, out)
    with library.on_its_device():
        is_mixed = any(type(library_of(array)) is not type(library) for array in foreign)
        return _call_at(Device(library, gpu, is_mixed), build, options, inputs, out)


def _call_at(place: Host, build: Build, options: tuple[Any, ...], inputs: tuple[Any, ...], out: Any) -> Any:
    device = place if isinstance(place, Device) else None
    operands = tuple(map(place.input, inputs))
    target = None if out is None else place.output(out)
    is_direct = target is None or _core.is_usable(target)
    if not is_direct and not isinstance(target, np.ndarray):
        raise TypeError("the output array must have a floating-point type, and be aligned")
    results = cache.run(build, options, operands, target if is_direct else None, device)
    first, *others = results if isinstance(results, tuple) else (results,)
    if out is not None:
        if not is_direct:
            if first.shape != out.shape:
                raise ValueError(f"the output array has the shape {out.shape}, but the result has {first.shape}")
            np.copyto(out, first)
        first = out
    elif first is operands[0]:  # a transform along no axes
        first = inputs[0] if is_foreign(inputs[0]) else np.asarray(inputs[0])
    else:
        first = place.returned(first)
    return (first, *map(place.returned, others)) if others else first


def configure(*, threads: int | None = None, reproducible: bool = False) -> None:
    """Sets how all later calls run, in every thread, and frees the plans and the memory that are kept for them.

    `threads` is the most that one call uses, unless it has `workers`; None is one for each core that the process may
    use. With `reproducible`, the bits of an FFT or a Cholesky factor do not depend on the rest of the batch, on the
    layout or on the threads. That costs some speed, and is for the CPU only.

    >>> sheaf.configure(threads=1)
    >>> sheaf.configure()
    """
    if threads is not None and not 0 < operator.index(threads) < 2**31:
        raise ValueError(f"threads is {threads}, but must be positive or None")
    settings.threads, settings.reproducible = operator.index(threads or 0), bool(reproducible)
    cache.clear()
    _core.release_spare_results()
