"""The manual's code builds without a warning, and runs.

A C or C++ block is a whole program, or else statements that may use the standard headers and a CPU `handle`.
"""

import re
import unittest
from collections.abc import Iterator

from tests.consumers.installation import BUILD, FC, SOURCE, Installation, ScratchCase

C_START = "#include <assert.h>\n#include <sheaf.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
C_HANDLE = "sheaf_handle* handle = NULL;\nif (sheaf_handle_create(SHEAF_BACKEND_CPU, 0, &handle)) return 1;\n"
CPP_HEADERS = ("algorithm", "cassert", "cmath", "cstdio", "numbers", "sheaf/sheaf.hpp", "vector")
CPP_START = "".join(f"#include <{name}>\n" for name in CPP_HEADERS)
CPP_HANDLE = "const sheaf::Handle handle;\n"


def blocks(language: str) -> Iterator[tuple[str, str]]:
    """Each with its place, as a directive that makes a compiler's messages point there."""
    for page in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            line = text.count("\n", 0, block.start(1)) + 1
            yield f'#line {line} "{page.name}"\n', block[1]


def as_program(code: str, handle: str) -> str:
    return code if "int main(" in code else f"int main(void) {{\n{handle}{{\n{code}}}\nreturn 0;\n}}\n"


class DocsTest(ScratchCase):
    def check(self, suffix: str, programs: list[str]) -> None:
        self.assertTrue(programs)
        installed = Installation(BUILD, self.scratch)
        source = self.scratch / f"snippet{suffix}"
        for program in programs:
            with self.subTest(program):
                source.write_text(program, encoding="utf-8")
                installed.output_of(source)

    def test_c(self) -> None:
        self.check(".c", [C_START + as_program(place + code, C_HANDLE) for place, code in blocks("c")])

    def test_the_program_in_the_header(self) -> None:
        header = (SOURCE / "capi/sheaf.h").read_text(encoding="utf-8")
        first_comment = header[: header.index("These rules")]
        self.check(".c", ["".join(re.findall(r"^ \*     (.*\n)", first_comment, re.MULTILINE))])

    def test_cpp(self) -> None:
        """The headers take longest, so all fragments are one program."""
        whole = [place + code for place, code in blocks("cpp") if "int main(" in code]
        fragments = "".join(f"{{\n{place}{code}}}\n" for place, code in blocks("cpp") if "int main(" not in code)
        self.check(".cpp", [*whole, CPP_START + as_program(fragments, CPP_HANDLE)])

    @unittest.skipUnless(FC, "built without Fortran")
    def test_fortran(self) -> None:
        self.check(".f90", [code for _, code in blocks("fortran")])

    def test_links_lead_to_files(self) -> None:
        for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
            for target in re.findall(r"\]\((?!https?:)([\w./-]+)[#)]", page.read_text(encoding="utf-8")):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")

    def test_the_reference_has_every_call(self) -> None:
        header = (SOURCE / "capi/sheaf.h").read_text(encoding="utf-8")
        pages = "".join((SOURCE / "docs" / name).read_text(encoding="utf-8") for name in ("c.md", "blas.md"))
        self.assertEqual(set(re.findall(r"(sheaf_\w+)\(", header)) - set(re.findall(r"sheaf_\w+", pages)), set())


if __name__ == "__main__":
    unittest.main()
