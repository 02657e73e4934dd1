"""What the build's options choose. Nothing is compiled."""

import json
import re
import unittest

from tests.consumers.installation import FC, SOURCE, ScratchCase, run

LIBRARY_ALONE = [f"-D{part}=disabled" for part in ("tests", "bench", "examples", "cuda")]


class SetupTest(ScratchCase):
    def set_up(self, *options: str) -> str:
        return run("meson", "setup", self.scratch / "build", SOURCE, *LIBRARY_ALONE, *options)

    def test_native_is_the_baseline_and_at_most_one_more_instruction_set(self) -> None:
        self.set_up("-Disas=native", "-Dfortran=disabled")
        commands = json.loads((self.scratch / "build/compile_commands.json").read_text(encoding="utf-8"))
        (targets,) = {found for entry in commands for found in re.findall(r"TARGETS=~\((.*?)\)", entry["command"])}
        self.assertRegex(targets, r"\AHWY_EMU128(\|HWY_\w+)?\Z")

    @unittest.skipUnless(FC, "built without Fortran")
    def test_fortran_without_its_header_stops_with_the_cause(self) -> None:
        with self.assertRaisesRegex(AssertionError, "ISO_Fortran_binding.h .* -Diso_binding_header=PATH"):
            self.set_up("-Dfortran=enabled", f"-Diso_binding_header={self.scratch / 'absent.h'}")


if __name__ == "__main__":
    unittest.main()
