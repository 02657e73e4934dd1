"""What the tests of installation share."""

import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def run(*command: str | Path, cwd: Path, **variables: str) -> str:
    """Without the paths through which a program could find the build."""
    environment = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "PYTHONPATH")}
    result = subprocess.run(command, cwd=cwd, env=environment | variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_package_in(site: Path) -> None:
    script = """
import importlib.metadata, sheaf
assert sheaf.__version__ == importlib.metadata.version("sheaf")
assert abs(sheaf.fft.rfft([1, 2, 3, 4])[0] - 10) + abs(sheaf.linalg.solve_pos([[4]], [8])[0] - 2) < 1e-12
print(sheaf.__file__)
print(open("/proc/self/maps").read())
"""
    place, maps = run(sys.executable, "-c", script, cwd=site).split("\n", 1)
    assert Path(place).resolve() == site.resolve() / "sheaf/__init__.py"
    assert not [name for name in ("libsheaf", "libfftw", "libcu") if name in maps]
