"""Arrays of other libraries in host memory. PyTorch and JAX are tested where they are installed."""

import importlib.util
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sheaf
from tests.python.cases import GENERATORS, Array, cases

each_function = pytest.mark.parametrize("name", GENERATORS)


def needs(library: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(importlib.util.find_spec(library) is None, reason=f"{library} is not installed")


class Bare:
    """An array that speaks DLPack and nothing else."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.values.__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.values.__dlpack_device__()


class Standard(Bare):
    """One that is its own array API namespace, and is older than DLPack 1.0."""

    def __dlpack__(self, stream: None = None) -> Any:  # type: ignore[override]
        return self.values.__dlpack__()

    def __array_namespace__(self) -> Any:
        return self

    def from_dlpack(self, array: Any) -> "Standard":
        return Standard(np.from_dlpack(array))


@each_function
def test_dlpack(name: str) -> None:
    for case, dice in cases(name, 10):
        case.check(case.function(*map(Bare, case.arrays), **case.keywords))
        writable = [Standard(dice.laid_out(array)) for array in case.arrays]
        case.check(case.function(*writable, **case.keywords).values)
        out = Bare(dice.laid_out(np.zeros_like(case.expected)))
        assert case.function(*case.arrays, **case.keywords, out=out) is out
        case.check(out.values)


def test_dlpack_at_the_edges() -> None:
    integers, copied = np.arange(6).reshape(2, 3), np.zeros((3, 2), int)
    assert_array_equal(sheaf.fft.fft(Bare(integers)), sheaf.fft.fft(integers))
    sheaf.copyto(Bare(copied), Bare(integers.T))
    assert_array_equal(copied, integers.T)
    with pytest.raises(ValueError, match="read-only"):
        sheaf.fft.dct(integers, out=Bare(np.broadcast_to(np.ones((2, 3)), (2, 3))))
    with pytest.raises(TypeError, match="floating"):
        sheaf.fft.dct(integers, out=Bare(integers))
    elsewhere = Bare(integers)
    elsewhere.__dlpack_device__ = lambda: (8, 0)  # type: ignore[method-assign]
    with pytest.raises(ValueError, match="device type 8"):
        sheaf.fft.fft(elsewhere)


@needs("torch")
@each_function
def test_torch(name: str) -> None:
    import torch

    for case, _ in cases(name, 20):
        # PyTorch has no negative strides.
        tensors = [torch.from_numpy(array.copy(order="K")) for array in case.arrays]
        result = case.function(*tensors, **case.keywords)
        assert isinstance(result, torch.Tensor)
        case.check(result.numpy())
        out = torch.zeros((*result.shape, 2), dtype=result.dtype)[..., 1]
        assert case.function(*tensors, **case.keywords, out=out) is out
        case.check(out.numpy())


@needs("torch")
def test_torch_at_the_edges() -> None:
    import torch

    z = torch.randn(5, 64, dtype=torch.complex128, generator=torch.Generator().manual_seed(1))
    # The first two hold other values in memory than they stand for.
    for x in (z.conj(), z.conj().imag, z[0].expand(3, 64), z.real > 0, z.real.bfloat16(), z.real.half()):
        assert_allclose(sheaf.fft.fft(x), torch.fft.fft(x.to(torch.complex128)), atol=1e-4)
    with pytest.raises(ValueError, match="read-only"):
        sheaf.fft.fft(z, out=z.conj())
    with pytest.raises(BufferError, match="detach"):
        sheaf.fft.fft(z.clone().requires_grad_())

    for dtype in (torch.bfloat16, torch.int64):
        for source in (z.real, z.real.to(dtype)) if dtype.is_floating_point else (z.real.to(dtype),):
            transposed = torch.empty(64, 5, dtype=dtype)
            sheaf.copyto(transposed, source.T)
            assert torch.equal(transposed, source.T.to(dtype))
    assert sheaf.linalg.cholesky_ex(-torch.eye(2))[1].equal(torch.tensor(1, dtype=torch.int32))

    window = torch.hann_window(16, dtype=torch.float64)
    for center in (False, True):
        expected = torch.stft(z.real, 16, 4, window=window, center=center, return_complex=True)
        assert_allclose(sheaf.signal.stft(z.real, window, 4, center=center), expected.mT, atol=1e-12)
    inverse = torch.istft(expected * 1j, 16, 4, window=window)
    assert_allclose(sheaf.signal.istft(expected.mT * 1j, window, 4, center=True), inverse, atol=1e-12)


@needs("jax")
@each_function
def test_jax(name: str) -> None:
    import jax

    with jax.enable_x64():
        for case, _ in cases(name, 3):
            result = case.function(*map(jax.numpy.asarray, case.arrays), **case.keywords)
            assert isinstance(result, jax.Array)
            case.check(np.asarray(result))
            with pytest.raises(ValueError, match="read-only"):
                case.function(*case.arrays, **case.keywords, out=result)
