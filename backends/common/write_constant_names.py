"""Writes the tables from which messages name the constants of sheaf.h: write_constant_names.py HEADER OUTPUT."""

import re
import sys
from pathlib import Path

# The families of values start here. A smaller number is more likely a slip than a status or a backend.
FIRST_NAMED_VALUE = 10
# Any other enum whose values are all single bits holds flags.
NEITHER_FLAGS_NOR_VALUES = {"SHEAF_BACKEND_CPU", "SHEAF_MAX_RANK"}


def tables(header: str) -> str:
    flags: list[str] = []
    values: list[str] = []
    for body in re.findall(r"enum \{(.*?)\}", re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL), re.DOTALL):
        members = {name: int(value) for name, value in re.findall(r"(SHEAF_\w+) = (\d+)", body)}
        if NEITHER_FLAGS_NOR_VALUES & members.keys():
            continue
        if all(value.bit_count() == 1 for value in members.values()):
            flags += members
        else:
            values += (name for name, value in members.items() if value >= FIRST_NAMED_VALUE)
    return table("kValueNames", values) + table("kFlagNames", flags)


def table(name: str, constants: list[str]) -> str:
    rows = "".join(f'    {{{constant}, "{constant}"}},\n' for constant in constants)
    return f"constexpr ConstantName {name}[] = {{\n{rows}}};\n"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(tables(Path(sys.argv[1]).read_text(encoding="utf-8")), encoding="utf-8")
