"""The docstrings' and the manual's examples run, and the package's constants are those of sheaf.h."""

import doctest
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import sheaf
from sheaf import _constants
from tests.python.installed import SOURCE

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (sheaf, sheaf.fft, sheaf.linalg, sheaf.signal)
    for name in module.__all__
    if name not in ("fft", "linalg", "signal") or module is not sheaf
}


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name: str) -> None:
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"np": np, "sheaf": sheaf}, name, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted > 0 and results.failed == 0


@pytest.mark.parametrize("page", [SOURCE / "README.md", SOURCE / "docs/python.md"], ids=lambda page: page.name)
def test_manual(page: Path) -> None:
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    names: dict[str, Any] = {}
    for block in blocks:
        exec(block, names)


def test_constants() -> None:
    header = (SOURCE / "capi/sheaf.h").read_text(encoding="utf-8")
    declared = {name: int(value) for name, value in re.findall(r"SHEAF_(\w+) = (\d+)", header)}
    assert {name: value for name, value in vars(_constants).items() if name.isupper()}.items() <= declared.items()
