"""Programs for FFTW run on an installation of libsheaf_fftw3.so, relinked or preloaded."""

import re
import shutil
import unittest
from pathlib import Path

from tests.consumers.installation import BUILD, CC, FC, Installation, ScratchCase, run

HERE = Path(__file__).parent
VERSION_PROGRAM = """#include <fftw3.h>
int main(void) {
  fftw_complex data[2] = {{1, 0}, {2, 0}};
  fftw_execute(fftw_plan_dft_1d(2, data, data, FFTW_FORWARD, FFTW_ESTIMATE));
  return printf("%s %g", fftw_version, data[1][0]) < 0;
}
"""
VERSION_OUTPUT = "fftw-3.3.10-sheaf -1"


def exports(library: Path) -> set[str]:
    return set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split())


class ProgramsTest(ScratchCase):
    def setUp(self) -> None:
        super().setUp()
        self.installed = Installation(BUILD, self.scratch)
        self.library = self.installed.lib / "libsheaf_fftw3.so"
        self.fftw_flags = self.installed.pkg_config("--cflags", "--libs", "fftw3", "fftw3f")
        self.source = self.scratch / "version.c"
        self.source.write_text(VERSION_PROGRAM, encoding="utf-8")

    def fftw_folder(self, variable: str) -> Path:
        return Path(*self.installed.pkg_config(f"--variable={variable}", "fftw3"))

    def test_every_public_name_of_fftw_is_exported_and_nothing_else(self) -> None:
        declared = set(re.findall(r"\b(fftwf?_\w+) *[(\[]", run(*CC, "-E", self.fftw_folder("includedir") / "fftw3.h")))
        parts = ("fftw3", "fftw3f", "fftw3_threads", "fftw3f_threads")
        real = set().union(*(exports(self.fftw_folder("libdir") / f"lib{part}.so") for part in parts))
        public = {name for name in real if name in declared or name.startswith(("dfftw_", "sfftw_"))}
        self.assertGreater(len(public), 300)
        found = exports(self.library)
        self.assertEqual(public - found, set())
        self.assertEqual({name for name in found - public if "copy_plan" not in name}, set())

    def test_it_loads_no_fftw(self) -> None:
        self.assertNotIn("libfftw", run("ldd", self.library))

    def test_relinked_and_preloaded(self) -> None:
        flags = self.installed.pkg_config("--cflags", "--libs", "sheaf-fftw3")
        self.assertEqual(self.installed.output_of(self.source, *flags), VERSION_OUTPUT)
        run(*CC, self.source, *self.fftw_flags, "-o", "plain", cwd=self.scratch)
        self.assertEqual(run(self.scratch / "plain", LD_PRELOAD=str(self.library)), VERSION_OUTPUT)

    @unittest.skipUnless(shutil.which("cmake"), "there is no CMake")
    def test_cmake(self) -> None:
        (self.scratch / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.19)\nproject(user C)\nfind_package(sheaf-fftw3 REQUIRED)\n"
            "add_executable(user version.c)\ntarget_link_libraries(user PRIVATE sheaf::fftw3)\n",
            encoding="utf-8",
        )
        build = self.scratch / "cmake"
        run("cmake", "-G", "Ninja", "-S", self.scratch, "-B", build, f"-DCMAKE_PREFIX_PATH={self.installed.prefix}")
        run("cmake", "--build", build)
        self.assertEqual(run(build / "user"), VERSION_OUTPUT)

    @unittest.skipUnless(FC, "built without Fortran")
    def test_fortran_gives_the_results_of_fftw(self) -> None:
        for bits, tolerance in ((32, 1e-5), (64, 1e-13)):
            include = f"-I{self.fftw_folder('includedir')}"
            run(*FC, f"-DBITS={bits}", include, "-c", HERE / "program.F90", cwd=self.scratch)
            threads = ["-lfftw3_threads", "-lfftw3f_threads"]
            run(*FC, "program.o", *threads, *self.fftw_flags, "-o", "plain", cwd=self.scratch)
            run(*FC, "program.o", *self.installed.pkg_config("--libs", "sheaf-fftw3"), "-o", "ours", cwd=self.scratch)
            expected = run(self.scratch / "plain").splitlines()
            found = run(self.scratch / "ours", LD_LIBRARY_PATH=str(self.installed.lib)).splitlines()
            self.assertGreater(len(expected), 150)
            for line, (theirs, ours) in enumerate(zip(expected, found, strict=True)):
                name, *sums = theirs.split()
                norm = float(sums[0])
                self.assertGreater(norm, 0)
                for their_sum, our_sum in zip(sums, ours.split()[1:], strict=True):
                    message = f"{name}, line {line}, {bits} bits"
                    self.assertAlmostEqual(float(our_sum), float(their_sum), delta=tolerance * norm, msg=message)


if __name__ == "__main__":
    unittest.main()
