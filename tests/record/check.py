#!/usr/bin/env python3
"""Compares the library's ABI with a record, and fails on anything but an addition.

The record has one fact a line, as `KIND NAME: VALUE`, for 64-bit Linux. `--update` adds the new facts to it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

Facts = dict[str, str]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parse(text: str) -> Facts:
    return dict(line.split(": ", 1) for line in text.splitlines())


def tidy(declaration: str) -> str:
    return re.sub(r" ?\* ?", "*", " ".join(declaration.split()))


def fields_of(body: str) -> Facts:
    """The type of each field of a struct."""
    fields = {}
    for base, declarators in re.findall(r"((?:const )?\w+)([^;]+);", body):
        for stars, name in re.findall(r"([*\s]*)(\w+)", declarators):
            fields[name] = tidy(base + stars)
    return fields


def compiled_facts(header: Path, source: str, compiler: list[str]) -> Facts:
    """The constants and the struct layouts, as the compiler sees them."""
    printed = [(f"constant {name}: %ld", name) for name in re.findall(r"\b(SHEAF_\w+) = ", source)]
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", source, re.DOTALL):
        printed.append((f"size {struct}: %ld", f"sizeof({struct})"))
        for name, type_name in fields_of(body).items():
            printed.append((f"field {struct}.{name}: {type_name} at %ld", f"offsetof({struct}, {name})"))
    statements = "".join(f'printf("{text}\\n", (long){value});\n' for text, value in printed)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "facts.c")
        program.write_text(f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{statements}}}\n")
        output_of(*compiler, "-include", header, program, "-o", program.with_suffix(""))
        return parse(output_of(program.with_suffix("")))


def current_facts(header: Path, library: Path, compiler: list[str]) -> Facts:
    source = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    facts = compiled_facts(header, source, compiler)
    for base, name in re.findall(r"typedef (\w+) (\w+);", source):
        facts[f"typedef {name}"] = base
    for result, name, parameters in re.findall(r"typedef (\w+) \(\*(\w+)\)\(([^)]*)\);", source):
        facts[f"typedef {name}"] = f"{result}(*)({tidy(parameters)})"
    for result, name, parameters in re.findall(r"^([\w *]+?) ?\b(sheaf_\w+)\(([^)]*)\);", source, re.MULTILINE):
        facts[f"function {name}"] = f"{tidy(result)}({', '.join(tidy(each) for each in parameters.split(','))})"
    for line in output_of("nm", "--dynamic", "--defined-only", library).splitlines():
        _, kind, symbol = line.split()
        name, _, version = symbol.partition("@@")
        if kind != "A":  # a version's own name
            facts[f"symbol {name}"] = version or "unversioned"
    facts["soname library"] = re.findall(r"SONAME\s+(\S+)", output_of("objdump", "-p", library))[0]
    return facts


def breaks(record: Facts, facts: Facts) -> list[str]:
    found = []
    for key, value in record.items():
        kind, name = key.split()
        grew = kind == "size" and f"field {name}.struct_size" in record and int(facts.get(key, 0)) > int(value)
        if facts.get(key) != value and not grew:
            found.append(f"{key} was {value} and is {facts.get(key, 'gone')}")
    for key, value in facts.items():
        kind, name = key.split()
        old_size = int(record.get(f"size {name.partition('.')[0]}", 0))
        if kind == "field" and key not in record and int(value.split()[-1]) < old_size:
            found.append(f"{key} is new, but not at the end of its struct")
        if kind == "symbol" and f"function {name}" not in facts:
            found.append(f"{name} is exported but not declared")
        if kind == "function" and f"symbol {name}" not in facts:
            found.append(f"{name} is declared but not exported")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true")
    for name in ("record", "header", "library"):
        parser.add_argument(name, type=Path)
    parser.add_argument("compiler", nargs="+")
    arguments = parser.parse_args()

    record = parse(arguments.record.read_text())
    facts = current_facts(arguments.header, arguments.library, arguments.compiler)
    if found := breaks(record, facts):
        print("The ABI changed:", *found, sep="\n  ")
        return 1
    if arguments.update:
        arguments.record.write_text("".join(f"{key}: {value}\n" for key, value in facts.items()))
    elif added := sorted(facts.keys() - record.keys()):
        print("Added; `meson compile update-abi-record` records them:", *added, sep="\n  ")
    return 0


if __name__ == "__main__":
    sys.exit(main())
