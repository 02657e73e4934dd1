"""The libraries that arrays come from: how to take an array of each, and how to give one back."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sheaf import _core
from sheaf._view import Dtype

# DLPack's kinds of device: plain and pinned host memory, and a GPU's own and managed memory.
_HOST_KINDS = (1, 3)
_CUDA_KINDS = (2, 13)
# In DLPack, as in CUDA, the legacy default stream is 1. DLPack does not allow its other name, 0.
_LEGACY_STREAM = 1


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


Input: TypeAlias = ArrayLike | SupportsDLPack
# An array of the inputs' library.
Array: TypeAlias = Any


class UnsupportedTypeError(TypeError):
    """A type that SciPy takes and Sheaf does not."""


def is_foreign(array: object) -> bool:
    return not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__")


def usable_copy(array: NDArray[Any]) -> NDArray[Any]:
    """Converts as SciPy does: a floating-point type keeps its precision, and anything else becomes float64."""
    if array.dtype.char in "gG":
        raise UnsupportedTypeError(f"Sheaf does not compute in {array.dtype.name}")
    return array.astype(array.dtype.newbyteorder("=") if array.dtype.kind in "fc" else np.float64)


class Library:
    """One that follows the array API standard, as JAX does. An array without a namespace gets NumPy's results."""

    def __init__(self, example: Any) -> None:
        self.example = example

    @property
    def namespace(self) -> Any:
        return self.example.__array_namespace__() if hasattr(self.example, "__array_namespace__") else np

    @property
    def placement(self) -> dict[str, Any]:
        """The keywords that put a new array on the example's device."""
        if self.namespace is np:
            raise TypeError(f"{type(self.example).__name__} has no __array_namespace__ to make arrays on its device")
        return {"device": self.example.device}

    def on_its_device(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def current_stream(self) -> int | None:
        """None if the library does not say where it queues its work."""
        return None

    def resolved(self) -> Any:
        """The example, or a copy of it if its memory does not hold its values."""
        return self.example

    def is_mutable(self) -> bool:
        return True

    def as_float64(self) -> Any:
        return self.namespace.astype(self.example, self.namespace.float64)


class _Jax(Library):
    def is_mutable(self) -> bool:
        return False


class _Torch(Library):
    @property
    def namespace(self) -> Any:
        return sys.modules["torch"]

    def on_its_device(self) -> Any:
        return self.namespace.cuda.device(self.example.device)

    def current_stream(self) -> int:
        return int(self.namespace.cuda.current_stream().cuda_stream)

    def resolved(self) -> Any:
        return self.example.resolve_conj().resolve_neg()

    def is_mutable(self) -> bool:
        return not (self.example.is_conj() or self.example.is_neg())

    def as_float64(self) -> Any:
        if self.example.is_complex():
            raise UnsupportedTypeError(f"Sheaf does not compute in {self.example.dtype}")
        return self.example.double()


class _CuPy(Library):
    @property
    def namespace(self) -> Any:
        return sys.modules["cupy"]

    @property
    def placement(self) -> dict[str, Any]:
        return {}

    def on_its_device(self) -> Any:
        return self.example.device

    def current_stream(self) -> int:
        return int(self.namespace.cuda.get_current_stream().ptr)

    def as_float64(self) -> Any:
        return self.example.astype(np.float64)


def library_of(array: Any) -> Library:
    for module, name, library in (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy), ("jax", "Array", _Jax)):
        if isinstance(array, getattr(sys.modules.get(module), name, ())):
            return library(array)
    return Library(array)


class Host:
    """Where a call runs whose arrays are all in host memory. The extension makes its results as NumPy arrays."""

    def __init__(self, library: Library | None) -> None:
        self.library = library

    def input(self, array: Any) -> Any:
        """Something that the extension can use, and will not write."""
        if is_foreign(array):
            library = library_of(array)
            tensor = self._imported(library.resolved(), may_write=False)
            return tensor if _core.is_usable(tensor) else self._converted(library)
        view = np.asarray(array).view()
        view = view if _core.is_usable(view) else usable_copy(view)
        view.flags.writeable = False
        return view

    def output(self, array: Any) -> Any:
        """A view of `out`, which the extension may be unable to use."""
        if isinstance(array, np.ndarray):
            return np.asarray(array)
        if not is_foreign(array):
            raise TypeError(f"the output must be an array, not {type(array).__name__}")
        if not library_of(array).is_mutable():
            raise ValueError("the output array is read-only")
        return self._imported(array, may_write=True)

    def returned(self, result: Any) -> Any:
        if self.library is None or self.library.namespace is np:
            return result
        return self.library.namespace.from_dlpack(np.asarray(result))

    def _converted(self, library: Library) -> Any:
        return usable_copy(np.from_dlpack(library.resolved()))

    def _imported(self, array: Any, *, may_write: bool, **keywords: int) -> _core.Tensor:
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **keywords)
        except TypeError:  # the standard's way to find a library that is older than DLPack 1.0
            capsule = array.__dlpack__(**keywords)
        return _core.Tensor(array, capsule, may_write)


class Device(Host):
    """Where a call runs that has an array on a GPU. The library allocates, and the work joins its current stream."""

    library: Library

    def __init__(self, library: Library, index: int, is_mixed: bool) -> None:
        super().__init__(library)
        stream = library.current_stream()
        self.index = index
        self.stream = stream or 0
        # A library that did not choose the stream would not wait for it, so the call does.
        self.waits = stream is None or is_mixed

    def input(self, array: Any) -> Any:
        if not is_foreign(array):
            on_host = np.array(super().input(array), order="C")
            array = self.library.namespace.asarray(on_host, **self.library.placement)
        return super().input(array)

    def output(self, array: Any) -> Any:
        if isinstance(array, np.ndarray):
            raise ValueError("the output array is on the host, but an input is on a GPU")
        return super().output(array)

    def returned(self, result: Any) -> Any:
        return result.source

    def empty(self, dtype: int, shape: Sequence[int]) -> _core.Tensor:
        """For the extension."""
        namespace, placement = self.library.namespace, self.library.placement
        array = namespace.empty(tuple(shape), dtype=getattr(namespace, Dtype(dtype).name), **placement)
        return self._imported(array, may_write=True)

    def _converted(self, library: Library) -> Any:
        tensor = self._imported(library.as_float64(), may_write=False)
        if not _core.is_usable(tensor):
            raise UnsupportedTypeError("an array on a GPU must be aligned to its elements")
        return tensor

    def _imported(self, array: Any, *, may_write: bool, **keywords: int) -> _core.Tensor:
        return super()._imported(array, may_write=may_write, stream=self.stream or _LEGACY_STREAM)


def gpu_of(foreign: Sequence[Any]) -> int | None:
    """The index of the GPU that holds these arrays, or None if the host does."""
    places = set()
    for array in foreign:
        kind, index = array.__dlpack_device__()
        if kind not in _HOST_KINDS + _CUDA_KINDS:
            raise ValueError(f"an array is on DLPack's device type {int(kind)}, but Sheaf runs on the CPU and on CUDA")
        places.add(None if kind in _HOST_KINDS else index)
    if len(places) > 1:
        raise ValueError("the arrays are on different devices")
    return places.pop() if places else None
