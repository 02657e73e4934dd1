"""The extension module: see capi/python/extension."""

from collections.abc import Callable, Sequence
from typing import Any

INT32: int

_List = Sequence[int]
# A sheaf_matrix_batch: its type, count, rows and columns, and its three strides. All zero leaves the batch out.
_Batch = Sequence[int]
# An array's type, shape and strides; whether it is writable; and its Overlap with `out`.
_Layout = tuple[int, list[int], list[int], bool, int]

class Plan:
    @property
    def workspace_bytes(self) -> int: ...

# A method's arguments are fields of the descriptor of its name.
class Handle:
    def __init__(self, backend: int, device: int, threads: int, reproducible: bool, /) -> None: ...
    def fft(
        self, flags: int, kind: int, precision: int, shape: _List, axes: _List, lengths: _List, in_strides: _List,
        out_strides: _List, scaling: int, /,
    ) -> Plan: ...  # fmt: skip
    dct = fft
    def copy(
        self, flags: int, a_dtype: int, b_dtype: int, op: int, shape: _List, a_strides: _List, b_strides: _List,
        alpha: float, /,
    ) -> Plan: ...  # fmt: skip
    def add(self, flags: int, alpha: float, beta: float, a: _Batch, b: _Batch, c: _Batch, /) -> Plan: ...
    def convolution(
        self, flags: int, mode: int, dtype: int, shape: _List, kernel_shape: _List, axes: _List, in_strides: _List,
        kernel_strides: _List, out_strides: _List, /,
    ) -> Plan: ...  # fmt: skip
    def stft(
        self, flags: int, kind: int, precision: int, shape: _List, signal_strides: _List, spectra_strides: _List,
        window_length: int, hop: int, fft_length: int, /,
    ) -> Plan: ...  # fmt: skip
    def posdef(
        self, flags: int, triangle: int, a: _Batch, b: _Batch, shift: _Batch, mean: _Batch, log_determinant: _Batch,
        quadratic_form: _Batch, inverse: _Batch, /,
    ) -> Plan: ...  # fmt: skip
    def triangular(self, flags: int, triangle: int, op: int, diagonal: int, a: _Batch, b: _Batch, /) -> Plan: ...
    def product(self, flags: int, op_a: int, triangle_c: int, a: _Batch, b: _Batch, c: _Batch, /) -> Plan: ...

class Program:
    results: list[int]
    bytes: int
    def __init__(self, handle: Handle, on_host: bool, /) -> None: ...
    def allocate(self, dtype: int, shape: _List, /) -> None: ...
    def execute(
        self, plan: Plan, operands: Sequence[tuple[int, int]], loops: Sequence[tuple[int, _List]], /
    ) -> None: ...
    def inspect(self, slot: int, dtype: int, batch: _List, values: int, complaint: str, /) -> None: ...

class Tensor:
    def __init__(self, source: object, capsule: object, may_write: bool, /) -> None: ...
    @property
    def source(self) -> Any: ...

class Cache:
    def __init__(self, most_bytes: int, /) -> None: ...
    def run(
        self,
        build: Callable[[tuple[Any, ...], list[_Layout], bool, Any], Program],
        options: tuple[Any, ...],
        inputs: tuple[Any, ...],
        out: Any,
        device: Any,
        /,
    ) -> Any:
        """Runs the program that `build` makes or has made. If an array is not usable, it only returns None."""
    def clear(self) -> None: ...
    @property
    def bytes(self) -> int: ...

def is_usable(array: object, /) -> bool: ...
def fast_length(kind: int, n: int, /) -> int: ...
def release_spare_results() -> None: ...
def version() -> str: ...
