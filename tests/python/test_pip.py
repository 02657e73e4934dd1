"""pip builds the last commit in an environment of its own, with the current Meson."""

from pathlib import Path

import pytest

from tests.python.installed import PIP, SOURCE, check_package_in, run

# What is tested here is the build's description, so the kernels may be the quickest to compile.
LEAST = ["-Dbuildtype=plain", "-Disas=", "-Dcuda=disabled"]


@pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="this is not a checkout")
def test_install_from_git(tmp_path: Path) -> None:
    # An old pip takes each setting only once, so the options go to Meson through a script.
    meson = tmp_path / "meson"
    meson.write_text(f'#!/bin/sh\n[ "$1" != setup ] || set -- "$@" {" ".join(LEAST)}\nexec meson "$@"\n', "utf-8")
    meson.chmod(0o755)
    run(*PIP, "install", "--no-deps", "--target=site", f"git+{SOURCE.as_uri()}", cwd=tmp_path, MESON=str(meson))
    check_package_in(tmp_path / "site")
