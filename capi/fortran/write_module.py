"""Joins the module's sources into one file, which ends with the module sheaf: write_module.py OUTPUT SOURCE...

Fortran has no templates. A module whose name ends in _EACH_TYPE, _EACH_REAL or _EACH_COMPLEX is therefore repeated for
those element types, with the words of `words_for` replaced. The module sheaf exports every generic sheaf_* of these.
"""

import re
import sys
from pathlib import Path

TYPES = ("real32", "real64", "complex32", "complex64")
# Any procedure declares its arguments handle, plan, stat and errmsg by the word COMMON_ARGUMENTS.
COMMON_ARGUMENTS = """type(c_ptr), intent(in) :: handle
    type(sheaf_plan_cache), intent(inout), optional :: plan
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg"""
TEMPLATE = re.compile(r"^module (\w+)_EACH_(TYPE|REAL|COMPLEX)\n.*?^end module\n", re.DOTALL | re.MULTILINE)
ALWAYS_USED = ["sheaf_c", "sheaf_errors, only: sheaf_check, sheaf_string", "sheaf_plan_caches, only: sheaf_plan_cache"]


def words_for(type_name: str) -> dict[str, str]:
    family, bits = type_name[:-2], type_name[-2:]
    kind = {"32": "c_float", "64": "c_double"}[bits]
    constants = {"real": f"SHEAF_F{bits}", "complex": f"SHEAF_COMPLEX_F{bits}"}
    return {
        "ELEMENT": f"{family}({kind})",
        "WP": kind,
        "DTYPE": constants[family],
        "PRECISION": constants["real"],
        "COMPLEX_DTYPE": constants["complex"],
    }


def types_of(template: re.Match[str]) -> list[str]:
    return [name for name in TYPES if template[2] == "TYPE" or name.startswith(template[2].lower())]


def instance(template: re.Match[str], type_name: str) -> str:
    words = words_for(type_name)
    text = re.sub(r"_EACH_(TYPE|REAL|COMPLEX)\b", f"_{type_name}", template[0])
    return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), text)


def joined(sources: str) -> str:
    used = list(ALWAYS_USED)
    for template in TEMPLATE.finditer(sources):
        if "interface sheaf_" in template[0]:
            used += (f"{template[1]}_{name}" for name in types_of(template))
    modules = TEMPLATE.sub(lambda found: "\n".join(instance(found, name) for name in types_of(found)), sources)
    last = ["module sheaf", *(f"  use {module}" for module in used), "  implicit none", "end module", ""]
    first = "! Sheaf for Fortran: all of the C API, and generic procedures on arrays. Use the last module only.\n"
    return "\n".join([first, modules.replace("COMMON_ARGUMENTS", COMMON_ARGUMENTS), *last])


if __name__ == "__main__":
    texts = (Path(source).read_text(encoding="utf-8") for source in sys.argv[2:])
    Path(sys.argv[1]).write_text(joined("\n".join(texts)), encoding="utf-8")
