"""Calls Sheaf through cffi, as any language's FFI would: sheaf_numpy.py SHEAF_H LIBSHEAF_SO.

For real work in Python, use the package: see docs/python.md.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import cffi
import numpy as np

# cffi takes the header after the C preprocessor. It knows the types of <stdint.h> already.
header = Path(sys.argv[1]).read_text(encoding="utf-8").replace("#include <stdint.h>", "")
ffi = cffi.FFI()
ffi.cdef(subprocess.check_output(["cc", "-E", "-P", "-"], input=header, encoding="utf-8"))
lib: Any = ffi.dlopen(sys.argv[2])


def check(status: int) -> None:
    if status != lib.SHEAF_OK:
        raise RuntimeError(ffi.string(lib.sheaf_last_error()))


def address(array: Any) -> Any:
    return ffi.cast("void*", array.ctypes.data)


handle, plan = ffi.new("sheaf_handle**"), ffi.new("sheaf_plan**")
check(lib.sheaf_handle_create(lib.SHEAF_BACKEND_CPU, 0, handle))
random = np.random.default_rng(0)

# Real 2-D FFTs of a view with a negative stride, cropped along one axis and padded along the other.
images, spectra = random.random((3, 10, 7))[:, ::-2, :], np.empty((3, 4, 5), complex)
lists = {"shape": images.shape, "lengths": (4, 8), "in_strides": [step // images.itemsize for step in images.strides]}
fields: dict[str, Any] = {name: ffi.new("int64_t[]", list(values)) for name, values in lists.items()}
fields |= {"struct_size": ffi.sizeof("sheaf_fft_desc"), "flags": lib.SHEAF_CROP_OR_PAD, "rank": 3, "axis_count": 2}
fields |= {"kind": lib.SHEAF_FFT_REAL_FORWARD, "precision": lib.SHEAF_F64}
check(lib.sheaf_fft_plan_create(handle[0], ffi.new("sheaf_fft_desc*", fields), plan))
check(lib.sheaf_fft_execute(plan[0], address(images), address(spectra), ffi.NULL))
lib.sheaf_plan_destroy(plan[0])
np.testing.assert_allclose(spectra, np.fft.rfft2(images, (4, 8)), atol=1e-13)

# A hundred solves of order 2, in one BLAS-style call.
a, b = np.tile([[4.0, 2.0], [2.0, 2.0]], (100, 1, 1)), np.tile([6.0, 4.0], (100, 1))
layout = lib.SHEAF_F64, lib.SHEAF_LAYOUT_ROW_MAJOR, lib.SHEAF_LOWER
check(lib.sheaf_posv_batch(handle[0], *layout, 2, 1, address(a), 2, 4, address(b), 1, 2, 100, ffi.NULL, ffi.NULL))
np.testing.assert_allclose(b, 1)

lib.sheaf_handle_destroy(handle[0])
print("Both results are right.")
