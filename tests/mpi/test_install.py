"""Programs outside the checkout build and run on an installation of libsheaf_mpi.so."""

import os
import shutil
import unittest
from pathlib import Path

from tests.consumers.installation import BUILD, SOURCE, Installation, ScratchCase, run
from tests.consumers.test_docs import blocks

EXAMPLE = SOURCE / "capi/examples/sharded.c"
MODULE_TEST = SOURCE / "tests/mpi/module.f90"
HAS_FORTRAN = bool(os.environ.get("SHEAF_MPI_FORTRAN"))


class InstallTest(ScratchCase):
    def setUp(self) -> None:
        super().setUp()
        self.installed = Installation(BUILD, self.scratch)

    def run_on_two(self, program: Path) -> None:
        run("mpirun", "-n", "2", program, LD_LIBRARY_PATH=str(self.installed.lib))

    def check_manual(self, language: str, suffix: str, package: str, *compiler: str) -> None:
        """Builds the manual's program with pkg-config."""
        ((_, code),) = blocks(f"{language} mpi")
        source = self.scratch / f"main{suffix}"
        source.write_text(code, encoding="utf-8")
        run(
            *compiler, source, *self.installed.pkg_config("--cflags", "--libs", package), "-o", "main", cwd=self.scratch
        )
        self.run_on_two(self.scratch / "main")

    def test_c(self) -> None:
        self.check_manual("c", ".c", "sheaf-mpi", "mpicc", "-std=c99", "-pedantic", "-Wall", "-Werror")

    def test_cpp(self) -> None:
        self.check_manual("cpp", ".cpp", "sheaf-mpi", "mpicxx", "-std=c++20")

    @unittest.skipUnless(HAS_FORTRAN, "built without the Fortran module")
    def test_fortran(self) -> None:
        self.check_manual("fortran", ".f90", "sheaf-mpi-fortran", "mpifort")

    @unittest.skipUnless(shutil.which("cmake"), "there is no CMake")
    def test_cmake(self) -> None:
        programs = {"mpi": EXAMPLE} | ({"mpi_fortran": MODULE_TEST} if HAS_FORTRAN else {})
        lines = ["cmake_minimum_required(VERSION 3.19)", f"project(user C {'Fortran' if HAS_FORTRAN else ''})"]
        lines += ["find_package(sheaf-mpi REQUIRED)", f"find_package(sheaf REQUIRED COMPONENTS {' '.join(programs)})"]
        for name, source in programs.items():
            lines += [f'add_executable({name} "{source}")', f"target_link_libraries({name} sheaf::{name} m)"]
        (self.scratch / "CMakeLists.txt").write_text("\n".join(lines), encoding="utf-8")
        build = self.scratch / "cmake"
        run("cmake", "-G", "Ninja", "-S", self.scratch, "-B", build, f"-DCMAKE_PREFIX_PATH={self.installed.prefix}")
        run("cmake", "--build", build, "--parallel", "1")
        for name in programs:
            self.run_on_two(build / name)


if __name__ == "__main__":
    unittest.main()
