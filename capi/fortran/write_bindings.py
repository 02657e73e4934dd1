"""Writes the Fortran module sheaf_c, which declares everything in sheaf.h: write_bindings.py HEADER OUTPUT."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

NUMBERS = {
    "int32_t": "integer(c_int32_t)",
    "uint32_t": "integer(c_int32_t)",
    "sheaf_status": "integer(c_int32_t)",
    "int64_t": "integer(c_int64_t)",
    "double": "real(c_double)",
    "char": "character(kind=c_char)",
    "sheaf_thread_pool": "type(c_funptr)",
}
OPAQUE = ("void", "sheaf_handle", "sheaf_plan")
POINTER = "type(c_ptr)"
SCALAR_RESULTS = ("begin", "end")


class Declared:
    """One C declaration, such as `const int64_t* shape`."""

    def __init__(self, text: str) -> None:
        *words, self.name = re.findall(r"\w+", text)
        self.constant, self.base, self.stars = "const" in words, words[-1], text.count("*")
        self.pointee = NUMBERS.get(self.base, f"type({self.base})")
        self.type = POINTER if self.stars else self.pointee

    def as_field(self) -> str:
        zero = "c_null_ptr" if self.stars else "0" if self.base in NUMBERS else f"{self.base}()"
        return f"{self.type} :: {self.name} = {zero}"

    def as_argument(self, function: str) -> str:
        if self.stars == 2:
            return f"{POINTER}, intent(out) :: {self.name}"
        if self.stars == 0 or self.base in OPAQUE:
            return f"{self.type}, value :: {self.name}"
        is_array = (self.base in NUMBERS and self.name not in SCALAR_RESULTS) or function.endswith("_grouped")
        intent = "in" if self.constant else "inout"
        return f"{self.pointee}, intent({intent}), optional :: {self.name}{'(*)' if is_array else ''}"


def constants(header: str) -> Iterator[str]:
    for name, value in re.findall(r"(SHEAF_\w+) (?:= )?(\d+)", header):
        yield f"integer(c_int32_t), parameter, public :: {name} = {value}"


def structs(header: str) -> Iterator[str]:
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.DOTALL):
        yield f"type, bind(c), public :: {name}"
        for statement in body.split(";")[:-1]:
            first, *others = statement.split(",")
            fields = [Declared(first), *(Declared(f"{Declared(first).base} {other}") for other in others)]
            yield from (f"  {field.as_field()}" for field in fields)
        yield "end type"


def functions(header: str) -> Iterator[str]:
    for head, parameters in re.findall(r"^([\w *]+ sheaf_\w+)\((.*?)\);", header, re.DOTALL | re.MULTILINE):
        result = Declared(head)
        arguments = [Declared(text) for text in parameters.split(",") if text != "void"]
        kind = "subroutine" if (result.base, result.stars) == ("void", 0) else "function"
        names = [argument.name for argument in arguments]
        rows = ", &\n        ".join(", ".join(names[start : start + 8]) for start in range(0, len(names), 8))
        yield f"public :: {result.name}"
        yield "interface"
        yield f"  {kind} {result.name}({rows}) bind(c)"
        yield "    import"
        yield from (f"    {argument.as_argument(result.name)}" for argument in arguments)
        if kind == "function":
            yield f"    {result.type} :: {result.name}"
        yield f"  end {kind}"
        yield "end interface"


def module(header: str) -> str:
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    body = ["use, intrinsic :: iso_c_binding", "implicit none", "private"]
    body += [*constants(header), *structs(header), *functions(header)]
    lines = ["! Written from sheaf.h, which documents it. An absent optional argument is a null pointer."]
    return "\n".join([*lines, "module sheaf_c", *(f"  {line}" for line in body), "end module", ""])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(module(Path(sys.argv[1]).read_text(encoding="utf-8")), encoding="utf-8")
