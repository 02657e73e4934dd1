"""meson-python makes a wheel of the existing build, and pip installs it. test_pip.py also builds the library."""

import os
import re
import zipfile
from pathlib import Path

import pytest

from tests.python.installed import PIP, SOURCE, check_package_in, run

BUILD = Path(os.environ["SHEAF_BUILD"])
# Takes the place of Meson: its `setup` gives a folder that describes the existing build, and has nothing to compile.
REUSING_MESON = """#!/bin/sh
[ "$1" = setup ] || exec meson "$@"
ln -s "$SHEAF_BUILD/meson-info" "$3/meson-info"
echo 'build python-package: phony' >"$3/build.ninja"
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    scratch = tmp_path_factory.mktemp("wheel")
    meson = scratch / "reusing-meson"
    meson.write_text(REUSING_MESON, encoding="utf-8")
    meson.chmod(0o755)
    options = ["--no-build-isolation", "--no-deps", "--no-index", f"--config-settings=build-dir={scratch}/build"]
    # The environment's own programs come last, so that `meson` is the one that made the build.
    path = os.pathsep.join([os.environ["PATH"], str(Path(PIP[0]).parent)])
    run(*PIP, "wheel", *options, SOURCE, cwd=scratch, MESON=str(meson), PATH=path)
    return next(scratch.glob("sheaf-*.whl"))


@pytest.fixture(scope="module")
def site(wheel: Path) -> Path:
    run(*PIP, "install", "--no-deps", "--no-index", "--target=site", wheel, cwd=wheel.parent)
    return wheel.parent / "site"


def test_the_wheel_has_the_package_and_nothing_else(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {f"sheaf/{path.name}" for path in SOURCE.glob("capi/python/sheaf/*.*") if path.name != "meson.build"}
    (extension,) = names - sources
    assert sources < names and re.fullmatch(r"sheaf/_core\..*\.so", extension)


def test_it_works_outside_the_checkout(site: Path) -> None:
    check_package_in(site)


def test_it_exports_only_its_entry_point(site: Path) -> None:
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", *site.glob("sheaf/_core.*.so"), cwd=site)
    assert symbols.split() == ["PyInit__core"]


@pytest.mark.parametrize("folder", ["cu13", "cufft", "cublas", "cusolver"])
def test_the_loader_looks_for_libraries_where_pip_puts_nvidias(site: Path, folder: str) -> None:
    """The extension opens those only on a GPU, so one that it always needs is put in their place."""
    (extension,) = site.glob("sheaf/_core.*.so")
    name, original = re.findall(r"(libhwy\S*|libm\.so\S*) => (\S+)", run("ldd", extension, cwd=site))[0]
    planted = site / "nvidia" / folder / "lib" / name
    planted.parent.mkdir(parents=True)
    planted.symlink_to(original)
    try:
        assert f"nvidia/{folder}/lib/{name}" in run("ldd", extension, cwd=site)
    finally:
        planted.unlink()
