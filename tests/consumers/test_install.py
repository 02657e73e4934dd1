"""Programs outside the checkout build and run on an installation that has been moved."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

from tests.consumers.installation import ANSWER, BUILD, CONSUMERS, FC, Installation, ScratchCase, run


class InstallTest(ScratchCase):
    def setUp(self) -> None:
        super().setUp()
        self.installed = Installation(BUILD, self.scratch)
        self.sources = shutil.copytree(CONSUMERS, self.scratch / "sources")

    def test_pkg_config(self) -> None:
        for name in ["main.c", "main.cpp"] + (["main.f90"] if FC else []):
            with self.subTest(name):
                self.assertEqual(self.installed.output_of(self.sources / name), ANSWER)

    def test_the_header_the_library_and_the_package_have_one_version(self) -> None:
        source = self.scratch / "version.c"
        source.write_text(
            "#include <sheaf.h>\n#include <stdio.h>\nint main(void) {\n"
            '  printf("%d.%d.%d ", SHEAF_VERSION_MAJOR, SHEAF_VERSION_MINOR, SHEAF_VERSION_PATCH);\n'
            "  return puts(sheaf_version()) < 0;\n}\n",
            encoding="utf-8",
        )
        self.assertEqual(
            self.installed.output_of(source).split(), 2 * self.installed.pkg_config("--modversion", "sheaf")
        )

    def test_static_library(self) -> None:
        for shared in self.installed.lib.glob("libsheaf.so*"):
            shared.unlink()
        flags = self.installed.pkg_config("--static", "--cflags", "--libs", "sheaf")
        self.assertEqual(self.installed.output_of(self.sources / "main.c", *flags), ANSWER)

    def test_shared_library_needs_no_fortran_or_mpi(self) -> None:
        self.assertNotRegex(run("ldd", self.installed.lib / "libsheaf.so"), "fortran|mpi")

    @unittest.skipUnless(FC, "built without Fortran")
    def test_fortran_module_builds_from_its_installed_source(self) -> None:
        folder = self.installed.prefix / "share/sheaf/fortran"
        names = ["array_view.c", "tickets.c", "sheaf_c.f90", "sheaf.F90"]
        sources = [*(folder / name for name in names), self.sources / "main.f90"]
        run(*FC, *sources, *self.installed.pkg_config("--libs", "sheaf"), "-o", "program", cwd=self.scratch)
        self.assertEqual(run(self.scratch / "program", LD_LIBRARY_PATH=str(self.installed.lib)), ANSWER)

    @unittest.skipUnless(FC, "built without Fortran")
    def test_every_fortran_module_is_installed(self) -> None:
        """Flang reads the file of each module that the module sheaf uses."""
        sources = (path.read_text(encoding="utf-8") for path in self.installed.prefix.glob("share/sheaf/fortran/*90"))
        written = set(re.findall(r"^module (\w+)$", "".join(sources), re.MULTILINE))
        self.assertIn("sheaf_c", written)
        self.assertEqual({path.stem for path in self.installed.prefix.glob("include/sheaf/fortran/*.mod")}, written)

    @unittest.skipUnless(shutil.which("cmake"), "there is no CMake")
    def test_cmake(self) -> None:
        build = self.scratch / "cmake"
        run("cmake", "-G", "Ninja", "-S", self.sources, "-B", build, f"-DCMAKE_PREFIX_PATH={self.installed.prefix}")
        run("cmake", "--build", build, "--parallel", "1")
        for language in ["c", "cpp"] + (["fortran"] if FC else []):
            self.assertEqual(run(build / f"{language}-consumer"), ANSWER)

        bundle = self.scratch / "bundle"
        run("cmake", "--install", build, "--prefix", bundle)
        shutil.rmtree(self.installed.prefix)
        self.assertEqual(run(bundle / "bin/c-consumer", LD_LIBRARY_PATH=str(bundle / "lib")), ANSWER)

    def cmake_finds(self, request: str) -> bool:
        project = Path(tempfile.mkdtemp(dir=self.scratch))
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.19)\nproject(finder NONE)\n"
            f'find_package(sheaf {request} PATHS "{self.installed.lib}/cmake" NO_DEFAULT_PATH)\n'
            'message(STATUS "found: ${sheaf_FOUND}")\n',
            encoding="utf-8",
        )
        return "found: 1" in run("cmake", "-G", "Ninja", "-S", project, "-B", project / "build")

    @unittest.skipUnless(shutil.which("cmake"), "there is no CMake")
    def test_cmake_versions(self) -> None:
        (version,) = self.installed.pkg_config("--modversion", "sheaf")
        for request in ("", "0.1", f"{version} EXACT", f"0.1...{version}", "0.1...<99"):
            self.assertTrue(self.cmake_finds(request), request)
        for request in ("99", "0.99", "0.1 EXACT", "0.0...<0.1", "0.0...0.1", f"0.1...<{version}", "0.99...99"):
            self.assertFalse(self.cmake_finds(request), request)

    @unittest.skipUnless(shutil.which("cmake"), "there is no CMake")
    def test_cmake_components(self) -> None:
        self.assertEqual(self.cmake_finds("COMPONENTS fortran"), bool(FC))
        self.assertFalse(self.cmake_finds("COMPONENTS cobol"))
        (self.installed.lib / "libsheaf_fortran.a").unlink(missing_ok=True)
        self.assertFalse(self.cmake_finds("COMPONENTS fortran"))
        self.assertTrue(self.cmake_finds("OPTIONAL_COMPONENTS fortran"))


if __name__ == "__main__":
    unittest.main()
