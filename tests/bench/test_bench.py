"""sheaf-bench runs each mode on tiny cases, notices wrong results and names bad input. No time is asserted."""

import csv
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["SHEAF_BENCH"])
SOURCE = Path(__file__).resolve().parents[2] / "bench"
BRIEFLY = "--seconds 0.0001"


class BenchCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def bench(self, arguments: str, *more: str, status: int = 0, program: Path = PROGRAM, **environment: str) -> str:
        command = [str(program), *arguments.split(), *more]
        result = subprocess.run(command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def lines(self, name: str) -> list[str]:
        return (self.folder / name).read_text(encoding="utf-8").splitlines()

    def rows(self, name: str) -> list[dict[str, str]]:
        return list(csv.DictReader(line for line in self.lines(name) if line[0] not in "#;"))


class SuiteTest(BenchCase):
    def assert_all_right(self, operation: str, patterns: str, cases: int) -> None:
        for threads in (1, 2):
            self.bench(f"{operation} {patterns} -n {threads} {BRIEFLY} -o result.csv")
            rows = self.rows("result.csv")
            self.assertEqual([row for row in rows if not row["seconds"]], [])
            self.assertEqual(sum(row["library"] == "sheaf" for row in rows), cases)

    def test_fft(self) -> None:
        kinds = "c2c,inverse,r2c,c2r"
        patterns = (
            f"7,2x3x4:{kinds}:f32:batch=5 4x6:{kinds}:inplace:f64:batch=3 6:r2c,c2r:inner=3:scale:f64:batch=2 "
            "4x6:from=3x9,from=5x4:c2c,r2c,c2r:f32:batch=5 12:r2c,c2r:f16,bf16:batch=9"
        )
        self.assert_all_right("fft", patterns, 24)

    def test_matrix(self) -> None:
        patterns = "4,3x5:transpose,adjoint,copy,add,addt:batch=3 4,3x5:inplace,scale:f64,c32:batch=1,batch=3"
        self.assert_all_right("matrix", patterns, 56)

    def test_cholesky(self) -> None:
        self.assert_all_right("cholesky", "4:factor:batch=19 5:solve,both:nrhs=1,nrhs=n:lower,upper:batch=3", 36)
        self.assert_all_right("cholesky", "6:factor:interleaved:batch=19 5:solve,both:nrhs=2:interleaved:batch=9", 12)

    def test_dct(self) -> None:
        kinds = "dct1,dct2,dct3,dct4,dst1,dst2,dst3,dst4"
        self.assert_all_right("dct", f"7,3x4:{kinds}:f32:batch=5 6:dct2,dst3:inner=3,inplace:f64:batch=2", 20)

    def test_convolution(self) -> None:
        modes = "circular,full,same,valid"
        patterns = (
            f"9:kernel=4:{modes}:f32,c64:batch=3 5x6:kernel=2x3:{modes}:f64,c32:batch=2 "
            "5000:kernel=10:full,same,valid:f32:batch=2 1024:f64:batch=11"
        )
        self.assert_all_right("convolution", patterns, 20)

    def test_stft(self) -> None:
        kinds = "forward,power,inverse"
        patterns = f"7:hop=3:fft=7,fft=10:signals=3:{kinds}:f64:batch=1,batch=9 1024:{kinds}:f32:batch=41"
        self.assert_all_right("stft", patterns, 15)

    def test_factor(self) -> None:
        patterns = (
            "5:trsm:nrhs=1,nrhs=3:,adjoint:f32,c64:batch=19 "
            "6:inverse,logdet,density:unfactored,factored:f64,c32:batch=19 "
            "4:trsm,density:nrhs=2:interleaved:f32:batch=5"
        )
        self.assert_all_right("factor", patterns, 22)

    def test_product(self) -> None:
        patterns = "3x5x7:nn,nt,tn,tt,gram:f32,c64:batch=19 4:nn,gram:add:,interleaved:f64,c32:batch=19"
        self.assert_all_right("product", patterns, 18)

    def test_every_job(self) -> None:
        jobs = self.bench("jobs --list").split()[1::2]
        self.assertLessEqual({"images:same", "poisson"}, set(jobs))
        self.assert_all_right("jobs", " ".join(f"{job}:small" for job in jobs), len(jobs))
        self.assertIn('# memory,"malloc"', self.lines("result.csv"))

    @unittest.skipUnless(os.environ["SCIPY_PYTHON"], "built without the Python package, whose tests bring SciPy")
    def test_python_stacks_add_their_rows(self) -> None:
        for arguments in ("dct 4x6:dst3:f32:batch=3", "convolution 9:kernel=4:same:c64:batch=2", "jobs images:small"):
            self.bench(f"{arguments} --peers none {BRIEFLY} -o result.csv")
            self.bench("", str(SOURCE / "python_peers.py"), "result.csv", program=Path(os.environ["SCIPY_PYTHON"]))
            sheaf, _limit, scipy, *_ = self.rows("result.csv")
            self.assertEqual((scipy["case"], scipy["library"].split(":")[0]), (sheaf["case"], "scipy"))
            ratio = float(scipy["seconds"]) / float(sheaf["seconds"])
            self.assertAlmostEqual(float(scipy["sheaf_speedup"]) / ratio, 1, delta=0.01)

    def test_the_summary_is_the_geometric_mean_against_the_fastest_peer(self) -> None:
        output = self.bench(f"matrix 4,9:f32:batch=2 {BRIEFLY} -o result.csv")
        peers = [row for row in self.rows("result.csv") if row["library"] not in ("sheaf", "copy")]
        if not peers:
            self.skipTest("no peer is installed")
        small, large = (min(float(row["sheaf_speedup"]) for row in peers if row["size"] == n) for n in ("16", "81"))
        printed = next(line for line in output.splitlines() if "the fastest peer over 2 cases" in line)
        self.assertAlmostEqual(float(printed.split("x")[0]), (small * large) ** 0.5, delta=0.006 + 0.001 * large)

    @unittest.skipUnless(os.environ["SPOILER"], "a sanitized build")
    def test_one_wrong_scalar_fails_a_case(self) -> None:
        for arguments, last in [
            ("fft 16:c2c", 127),
            ("fft 4x6:c2r", 95),
            ("dct 3x5", 59),
            ("convolution 8:kernel=3:full", 39),
            ("stft 8:power", 19),
            ("stft 8:inverse", 13),
            ("matrix 3x5", 59),
            ("cholesky 3:factor", 35),
            ("cholesky 3:both:nrhs=2", 23),
        ]:
            for scalar in (0, last):
                with self.subTest(arguments, scalar=scalar):
                    spoiled = {"LD_PRELOAD": os.environ["SPOILER"], "SPOILED_SCALAR": str(scalar)}
                    output = self.bench(
                        f"{arguments}:f32:batch=4 --peers none {BRIEFLY}", status=1, program=PROGRAM, **spoiled
                    )
                    self.assertIn("FAILED: wrong result", output)

    def test_the_suites_cover_every_target(self) -> None:
        targets = {
            "fft": "fft-cache fft-memory fft-prime fft-fused fft-single",
            "dct": "dct",
            "convolution": "convolution-cache convolution-memory",
            "stft": "stft stft-power stft-inverse",
            "matrix": "matrix matrix-single",
            "cholesky": "cholesky-16 cholesky-32 cholesky-128 cholesky-large cholesky-single",
            "fft -d cuda": "gpu-fft-direct gpu-fft-c2r gpu-fft-shared gpu-fft-fused gpu-fft-host",
            "matrix -d cuda": "gpu-matrix-direct gpu-matrix-geam gpu-matrix-batched gpu-matrix-inplace gpu-matrix-host",
            "cholesky -d cuda": "gpu-cholesky-32 gpu-cholesky-128",
        }
        for arguments, names in targets.items():
            self.assertEqual(set(self.bench(f"{arguments} --quick --list").split()[::2]), set(names.split()))
        self.assertIn("16384x16384:transpose:f64:batch=1", self.bench("matrix --list"))

    def test_random_cases_follow_the_seed_and_the_filters(self) -> None:
        for operation, target in [("fft", "fft-prime"), ("matrix", "matrix"), ("cholesky", "cholesky-32")]:
            draw = f"{operation} --list --random 20 --type f64 --target {target} --with cache --seed"
            first = self.bench(draw, "1")
            self.assertEqual(first, self.bench(draw, "1"))
            self.assertNotEqual(first, self.bench(draw, "2"))
            self.assertRegex(first, rf"\A({target} +\S+:cache:f64\n){{20}}\Z")

    def test_random_spectral_cases_can_be_read(self) -> None:
        for operation in ("dct", "convolution", "stft"):
            self.assertEqual(len(self.bench(f"{operation} --list --random 500").splitlines()), 500)

    def test_absent_peers_are_reported(self) -> None:
        alone = Path(shutil.copy(PROGRAM, self.folder))
        library_folder = str(PROGRAM.parents[1] / "capi")
        output = self.bench(f"matrix 4:f32 {BRIEFLY}", program=alone, MKLROOT="none", LD_LIBRARY_PATH=library_folder)
        for peer in ("mkl", "libxsmm", "eigen"):
            self.assertRegex(output, rf"{peer} +absent: \w")

    def test_wisdom_is_kept_and_overwrites_no_other_file(self) -> None:
        if "absent" in self.bench(f"fft 8:batch=1 --peers fftw --wisdom wisdom {BRIEFLY}"):
            self.skipTest("FFTW is not installed")
        first = self.lines("wisdom")
        self.bench(f"fft 12:batch=1 --peers fftw --wisdom wisdom {BRIEFLY}")
        self.assertLess(set(first), set(self.lines("wisdom")))
        (self.folder / "notes").write_text("mine")
        self.assertIn("not a wisdom file", self.bench("fft 8 --wisdom notes", status=2))
        self.assertEqual(self.lines("notes"), ["mine"])

    def test_mistakes_are_named(self) -> None:
        for arguments, message in [
            ("fft 0", '"0" is not a whole number'),
            ("fft 8x8x8x8", "more extents than 3"),
            ("fft 8:r2x", '"r2x" is unknown'),
            ("fft 8:r2c:c2r", "r2c excludes c2r"),
            ("fft 8:from=4x4", "one extent for each length"),
            ("fft 99999999x99999999", "more than 2^40"),
            ("convolution 8:kernel=9", "none larger"),
            ("stft 8:hop=9", "at least hop="),
            ("jobs cooking", "the first word must be one of images"),
            ("jobs --random 3", "has no --random"),
            ("matrix 8:f16", "the type must be one of"),
            ("cholesky 8 --target fft-cache", "is not one of cholesky-16"),
            ("fft 8 --peers fftw:patient", "is not one of fftw"),
            ("fft 8 --isa mmx", "mmx"),
            ("fft 8 -d tpu", "not cpu, cuda or cuda:N"),
            ("fft 8 -o missing/result.csv", "cannot write missing/result.csv"),
            ("gearshifft -f missing.conf", "cannot read missing.conf"),
            ("gearshifft -r ClFFT", "selects nothing"),
        ]:
            with self.subTest(arguments):
                self.assertIn(message, self.bench(arguments, status=2))


class GearshifftTest(BenchCase):
    def shapes(self, content: bytes, status: int = 0) -> str:
        (self.folder / "extents.conf").write_bytes(content)
        return self.bench("gearshifft -f extents.conf -b -r Sheaf/float/*/Inplace_Real", status=status)

    def test_result_file(self) -> None:
        self.bench("gearshifft -d cpu -n 1 -e 16 6x10 3,4,11 -o result.csv -t", '=a,"b"\nc')
        properties, created, destroyed, columns = self.lines("result.csv")[:4]
        fields = next(csv.reader([properties.removeprefix("; ")]))
        pairs = dict(zip(fields[1::2], fields[2::2], strict=True))
        self.assertEqual((pairs["NumberWarmups"], pairs["NumberTotalRuns"], pairs["tag"]), ("2", "12", '\'=a,"b" c'))
        self.assertIn("PlanRigor", pairs)
        self.assertRegex(
            created + destroyed, r'^; "Time_ContextCreate \[ms\]", \S+; "Time_ContextDestroy \[ms\]", \S+$'
        )
        self.assertRegex(columns, r'^"library","inplace",.*,"Time_iFFT \[ms\]",.*,"Error_Mismatches"$')

        rows = self.rows("result.csv")
        self.assertEqual([row["success"] for row in rows], (["Warmup"] * 2 + ["Success"] * 10) * 36)
        self.assertEqual(len({(row["precision"], row["inplace"], row["complex"]) for row in rows}), 12)
        self.assertEqual(
            {" ".join(row[key] for key in ("dim", "kind", "nx", "ny", "nz")) for row in rows},
            {"1 powerof2 16 0 0", "2 radix357 6 10 0", "3 oddshape 3 4 11"},
        )

    def test_float16_does_not_overflow(self) -> None:
        self.bench("gearshifft -e 512x512 -n 1 -r Sheaf/float16/*/Outplace_Real")
        self.assertEqual(self.rows("result.csv")[-1]["success"], "Success")

    def test_fftw_runs_when_asked_for(self) -> None:
        if "Fftw is absent" in self.bench("gearshifft -e 6x5 -n 1 --rigor estimate -r */double"):
            self.skipTest("FFTW is not installed")
        self.assertEqual([row["library"] for row in self.rows("result.csv")], ["Sheaf"] * 48 + ["Fftw"] * 48)

    def test_extents_files_as_people_save_them(self) -> None:
        expected = "".join(f"Sheaf/float/{shape}/Inplace_Real\n" for shape in ("8", "4x6", "2x3x5"))
        for content in [
            b"8\n4,6\n2x3x5\n",
            b"\xef\xbb\xbf# shapes\r\n8\r\n\r\n4,6\r\n2x3x5",
            b"# shapes\r8\r4,6\r2x3x5\r",
            b" 8 \n\t4 , 6  # two\n   \n2 x 3 x 5\n",
            b"8,,\n,,\n4,6,\n2,3,5\n",
        ]:
            with self.subTest(content):
                self.assertEqual(self.shapes(content), expected)

    def test_a_bad_line_is_named(self) -> None:
        for line in ("4 6", "0", "-8", "1,2,3,4", "8.5", "4,,6", "eight", "4,096", "4,#N/A", "99999999999999999999"):
            self.assertIn(f'line 3, "{line}"', self.shapes(f"8\r\n\r\n{line}\r\n".encode(), status=2))
        self.assertIn("UTF-16", self.shapes("8\n".encode("utf-16"), status=2))
        self.assertIn("holds no shape", self.shapes(b"# none\n", status=2))

    def test_shipped_extents_are_of_their_kind(self) -> None:
        for kind in ("powerof2", "radix357", "oddshape"):
            for name in self.bench(
                "gearshifft -b -r */float/*/Inplace_Real -f", str(SOURCE / f"extents/{kind}.conf")
            ).split():
                lengths = [int(length) for length in name.split("/")[2].split("x")]
                found = (
                    "oddshape"
                    if any(210**20 % n for n in lengths)
                    else "radix357"
                    if any(2**40 % n for n in lengths)
                    else "powerof2"
                )
                self.assertEqual(found, kind, name)


@unittest.skipUnless(os.environ["PLOT_PYTHON"], "matplotlib is not installed")
class PlotTest(BenchCase):
    def test_both_kinds_of_file_are_drawn_and_another_is_refused(self) -> None:
        if "fastest peer" not in self.bench(f"cholesky 4,8:f64:batch=2 {BRIEFLY} -o suite.csv"):
            self.skipTest("no peer is installed")
        self.bench("gearshifft -e 8 16 -n 1 -r Sheaf/*/*/Inplace_Real -o trips.csv")
        (self.folder / "other.csv").write_text("a,b\n1,2\n")
        files = (str(SOURCE / "plot.py"), "suite.csv", "other.csv", "trips.csv")
        output = self.bench("", *files, status=1, program=Path(os.environ["PLOT_PYTHON"]))
        self.assertIn("other.csv: not a result file", output)
        for name in ("suite.png", "trips.png"):
            self.assertEqual((self.folder / name).read_bytes()[:4], b"\x89PNG")


if __name__ == "__main__":
    unittest.main()
