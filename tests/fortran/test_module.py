"""The module declares what the header does, by the compilers' own reading of both."""

import re
import shutil
import subprocess
import unittest
from typing import Any

import cffi

from tests.consumers.installation import BUILD, CC, CONSUMERS, FC, SOURCE, ScratchCase, run


def declarations(text: str) -> tuple[cffi.FFI, Any]:
    ffi = cffi.FFI()
    source = re.sub(r"#include.*", "", text)
    ffi.cdef(subprocess.check_output([*CC, "-E", "-P", "-"], input=source, text=True))
    return ffi, ffi.dlopen(str(BUILD / "capi/libsheaf.so"))


def shape(ffi: cffi.FFI, ctype: Any) -> object:
    """What Fortran can tell of a C type."""
    if ctype.kind == "function":
        return [shape(ffi, ctype.result), *(argument_shape(ffi, argument) for argument in ctype.args)]
    if ctype.kind == "struct":
        return ctype.fields and [(name, field.offset, shape(ffi, field.type)) for name, field in ctype.fields]
    return (ctype.cname == "double", ffi.sizeof(ctype)) if ctype.kind == "primitive" else ctype.kind


def argument_shape(ffi: cffi.FFI, ctype: Any) -> object:
    if ctype.kind == "function":
        return "function"  # a c_funptr has no signature
    typed = ctype.kind == "pointer" and ctype.item.kind in ("primitive", "struct")
    return (shape(ffi, ctype), (shape(ffi, ctype.item) or None) if typed else None)


class ModuleTest(ScratchCase):
    def setUp(self) -> None:
        super().setUp()
        self.ffi, self.c = declarations((SOURCE / "capi/sheaf.h").read_text(encoding="utf-8"))
        self.functions = [name for name in dir(self.c) if name.startswith("sheaf_")]

    def test_every_name_is_public_and_every_constant_equal(self) -> None:
        structs = [name for name in self.ffi.list_types()[1] if self.ffi.typeof(name).fields]
        constants = [name for name in dir(self.c) if name.startswith("SHEAF_")]
        self.assertTrue(structs and constants and self.functions)
        lines = [f"use sheaf, only: {name}" for name in self.functions + structs + constants]
        # A wrong value divides by zero.
        lines += [
            f"integer, parameter :: is_{name} = 1/merge(1, 0, {name} == {getattr(self.c, name)})" for name in constants
        ]
        (self.scratch / "names.f90").write_text("\n".join([*lines, "end", ""]), encoding="utf-8")
        run(*FC, "-fsyntax-only", f"-I{BUILD / 'capi/fortran/fortran'}", "names.f90", cwd=self.scratch)

    def test_calls_and_structs_have_the_types_of_c(self) -> None:
        bindings = BUILD / "capi/fortran/sheaf_c.f90"
        prototypes = run(*FC, "-fsyntax-only", "-fc-prototypes", bindings, cwd=self.scratch)
        # They come in alphabetical order, and C wants inner structs first.
        struct = re.compile(r"typedef struct.*?\} \w+;", re.DOTALL)
        structs = sorted(struct.findall(prototypes), key=lambda text: text.count("sheaf_"))
        ffi, fortran = declarations("\n".join([*structs, struct.sub("", prototypes)]))
        for name in self.functions:
            found, expected = ffi.typeof(getattr(fortran, name)), self.ffi.typeof(getattr(self.c, name))
            self.assertEqual(shape(ffi, found), shape(self.ffi, expected), name)

    def test_a_failure_without_stat_stops_with_its_message(self) -> None:
        with self.assertRaisesRegex(AssertionError, "ERROR STOP sheaf: threads is -7"):
            run(BUILD / "tests/fortran/generics", "fail")

    @unittest.skipUnless(shutil.which("valgrind"), "there is no Valgrind")
    def test_copies_of_plan_caches_leak_nothing_and_read_nothing_unset(self) -> None:
        options = ["--error-exitcode=1", "--leak-check=full", "--errors-for-leak-kinds=definite"]
        run("valgrind", *options, BUILD / "tests/fortran/plan_caches")

    def test_the_header_of_another_compiler_is_reported(self) -> None:
        """The C part is built for descriptors of another version, and then for others of the same version."""
        source = SOURCE / "capi/fortran/core/array_view.c"
        for version, first_fields in ((20180515, "signed char rank, kinds[3];"), (1, "ptrdiff_t attribute, rank;")):
            (self.scratch / "ISO_Fortran_binding.h").write_text(
                f"#define CFI_VERSION {version}\n"
                f"typedef struct {{ void* base_addr; size_t elem_len; int version; {first_fields}\n"
                "  struct { ptrdiff_t lower_bound, extent, sm; } dim[]; } CFI_cdesc_t;\n",
                encoding="utf-8",
            )
            run(*CC, "-I.", "-c", source, cwd=self.scratch)
            libraries = [BUILD / "capi/fortran/libsheaf_fortran.a", BUILD / "capi/libsheaf.so"]
            modules = f"-I{BUILD / 'capi/fortran/fortran'}"
            run(*FC, modules, CONSUMERS / "main.f90", "array_view.o", *libraries, "-o", "program", cwd=self.scratch)
            with self.assertRaisesRegex(AssertionError, "ISO_Fortran_binding.h of another compiler"):
                run(self.scratch / "program", LD_LIBRARY_PATH=str(BUILD / "capi"))


if __name__ == "__main__":
    unittest.main()
