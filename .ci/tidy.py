"""Runs clang-tidy once on each C and C++ source of a build: tidy.py BUILD_DIRECTORY [FILE...].

A source that was clean is passed over until it, a header, its flags or the settings change.
"""

import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A kernel's source is the same for every instruction set, so one is enough.
ONE_TARGET = ["-DHWY_COMPILE_ONLY_STATIC"] + (["-march=haswell", "-maes"] if platform.machine() == "x86_64" else [])
# Warnings are the compiler's job, and its flags need not be Clang's.
EXTRA_FLAGS = [*ONE_TARGET, "-w"]


def separate_commands(build: Path, command: dict[str, str]) -> list[dict[str, str]]:
    """One for each source that Meson has joined into a unity file."""
    unit = command["file"]
    if not re.search(r"-unity\d+\.c(pp)?$", unit):
        return [command]
    sources = re.findall(r"#include *<(.+)>", (build / unit).read_text(encoding="utf-8"))
    flags = command["command"].rpartition(" -c ")[0]
    return [{**command, "file": source, "command": f"{flags} -c {shlex.quote(source)}"} for source in sources]


def first_commands(build: Path) -> dict[Path, dict[str, str]]:
    commands: dict[Path, dict[str, str]] = {}
    for compiled in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        for command in separate_commands(build, compiled):
            source = (build / command["file"]).resolve()
            is_ours = build not in source.parents and "site-packages" not in source.parts
            if source.suffix in (".c", ".cpp") and is_ours:
                commands.setdefault(source, command)
    return commands


def fingerprint(build: Path, command: dict[str, str]) -> str | None:
    """Of all that a verdict depends on; None unless the build has compiled the source."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps", command["output"]], text=True)
    if "(VALID)" not in listing:
        return None
    inputs = [build / line.strip() for line in listing.splitlines() if line.startswith("    ")]
    settings = [path for folder in (build / command["file"]).resolve().parents for path in folder.glob(".clang-tidy")]
    times = [path.exists() and path.stat().st_mtime_ns for path in [*inputs, *settings, Path(__file__)]]
    return hashlib.sha256(repr([command, times]).encode()).hexdigest()


def is_clean(build: Path, source: Path, stamp: str | None) -> bool:
    if stamp and (build / "tidy" / stamp).exists():
        return True
    start = time.monotonic()
    tidy = ["clang-tidy", "--quiet", f"-p={build}/tidy", *(f"--extra-arg={flag}" for flag in EXTRA_FLAGS), str(source)]
    result = subprocess.run(tidy, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    findings = result.stdout if result.returncode != 0 else ""
    print(f"clang-tidy {time.monotonic() - start:5.1f} s {os.path.relpath(source)}\n{findings}", end="", flush=True)
    if stamp and result.returncode == 0:
        (build / "tidy" / stamp).touch()
    return result.returncode == 0


def main(build: Path, chosen: list[Path]) -> int:
    commands = first_commands(build)
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(list(commands.values())), encoding="utf-8")
    # One at a time, since Ninja may rewrite its log.
    stamps = {source: fingerprint(build, commands[source]) for source in chosen or commands}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda source: is_clean(build, source, stamps[source]), stamps))
    print(f"clang-tidy: findings in {clean.count(False)} of {len(clean)} files")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
