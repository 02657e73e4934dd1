#!/usr/bin/env python3
"""Draws result files of sheaf-bench and of gearshifft: NAME.csv becomes NAME.png."""

import argparse
import csv
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

Row = dict[str, str]

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
TYPES = ["f32", "f64", "c32", "c64", "f16", "bf16"]
MARKERS = "os^Dv<"
SIZE_NAMES = {
    "fft": "points of one transform",
    "matrix": "elements of one matrix",
    "cholesky": "order",
    "factor": "order",
    "product": "longest side",
}
NO_PEERS = ("sheaf", "copy", "real-fft")  # Sheaf, and the limits that are timed beside it
IN_MEMORY_GIGABYTES = 0.03


def literal(text: str) -> str:
    """Keeps matplotlib from reading a file's text as mathematics."""
    return text.replace("$", r"\$")


def make_grid(title: str, rows: int, columns: int, width: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(max(width * columns, 7), 3.1 * rows + 0.7), layout="constrained")
    figure.suptitle(literal(title))
    grid = figure.subplots(rows, columns, squeeze=False, sharey=True)
    for axes in grid.flat:
        axes.set(xscale="log", yscale="log")
        axes.grid(alpha=0.25)
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    return figure, grid


def add_legend(figure: Figure) -> None:
    entries = {str(line.get_label()): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    figure.axes[0].legend(entries.values(), entries.keys(), fontsize="small", ncols=1 + len(entries) // 4)


def mark_sizes(axes: Any, sizes: set[int]) -> None:
    """At the sizes themselves if they lie close together, and otherwise at some powers of two."""
    first, last = (min(sizes) - 1).bit_length(), max(sizes).bit_length() - 1
    if last - first < 2:
        ticks = sorted(sizes)[:: 1 + len(sizes) // 7]
    else:
        ticks = [2**power for power in range(first, last + 1, 1 + (last - first) // 7)]
    axes.set_xticks(
        ticks, [f"$2^{{{n.bit_length() - 1}}}$" if n > 9999 and n.bit_count() == 1 else str(n) for n in ticks]
    )
    axes.set_xticks([], minor=True)


def draw_suite(header: Sequence[list[str]], rows: Sequence[Row]) -> Figure:
    """A panel for each target, and a point for each case: Sheaf's ratio to the fastest peer."""
    fastest: dict[str, Row] = {}
    for row in rows:
        if row["library"] not in NO_PEERS and row["seconds"]:
            fastest[row["case"]] = min(fastest.get(row["case"], row), row, key=lambda peer: float(peer["seconds"]))
    panels = defaultdict(list)
    for row in fastest.values():
        panels[row["target"]].append(row)
    if not panels:
        raise ValueError("no peer ran, so there is no ratio to draw")

    settings = {line[0].removeprefix("# "): line[1] for line in header}
    details = [settings["device"], *(f"{key} {settings[key]}" for key in ("isa", "threads") if key in settings)]
    columns = min(len(panels), 3) if len(panels) != 4 else 2
    title = f"Sheaf against the fastest peer ({', '.join(details)})\nhollow: in memory"
    figure, grid = make_grid(title, -(-len(panels) // columns), columns, width=4.2)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes, (target, cases) in zip(grid.flat, panels.items(), strict=False):
        for kind, colour, marker in zip(TYPES, COLOURS, MARKERS, strict=True):
            for in_memory in (True, False):
                points = [
                    (int(case["size"]), float(case["sheaf_speedup"]))
                    for case in cases
                    if case["type"] == kind
                    and (float(case["gbytes_per_second"]) * float(case["seconds"]) > IN_MEMORY_GIGABYTES) == in_memory
                ]
                if points:
                    face = "none" if in_memory else colour
                    axes.plot(*zip(*points, strict=True), marker, color=colour, mfc=face, ms=5, alpha=0.8, label=kind)
        mean = statistics.geometric_mean(float(case["sheaf_speedup"]) for case in cases)
        axes.axhline(1, color="black", linewidth=0.8)
        axes.axhline(mean, color="grey", linewidth=0.8, linestyle="--")
        mark_sizes(axes, {int(case["size"]) for case in cases})
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
        size_name = SIZE_NAMES.get(cases[0]["operation"], "size of one item")
        axes.set(title=literal(f"{target}: geometric mean {mean:.2f}×"), xlabel=size_name)
    for axes in grid[:, 0]:
        axes.set_ylabel("times as fast")
    add_legend(figure)
    return figure


def draw_gearshifft(header: Sequence[list[str]], rows: Sequence[Row]) -> Figure:
    """A panel for each kind and variant, with a colour for each precision and a line style for each library."""
    times: dict[tuple[str, str], dict[tuple[str, str], dict[int, list[float]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for row in rows:
        if row["success"] == "Success":
            size = int(row["nx"]) * max(int(row["ny"]), 1) * max(int(row["nz"]), 1)
            panel = (f"{row['inplace']} {row['complex']}, {row['dim']}-D", row["kind"])
            times[panel][row["library"], row["precision"]][size].append(float(row["Time_FFT [ms]"]))
    if not times:
        raise ValueError("no run succeeded")

    variants = sorted({variant for variant, _ in times})
    kinds = list(dict.fromkeys(kind for _, kind in times))
    libraries = list(dict.fromkeys(row["library"] for row in rows))
    precisions = sorted({row["precision"] for row in rows})
    properties = header[0]
    device = properties[0].removeprefix("; ").strip('"')
    for key, meaning in (("UsedThreads", "threads"), ("PlanRigor", "FFTW's rigor")):
        if key in properties:
            device += f", {meaning} {properties[properties.index(key) + 1]}"
    figure, grid = make_grid(f"Forward transform, median time ({device})", len(variants), len(kinds), width=4.2)
    for (variant, kind), series in times.items():
        axes = grid[variants.index(variant), kinds.index(kind)]
        axes.set(title=literal(f"{variant}, {kind}"), xlabel="points")
        for (library, precision), by_size in series.items():
            sizes = sorted(by_size)
            style = ["o-", "s--", "^:", "D-."][libraries.index(library) % 4]
            colour = COLOURS[precisions.index(precision) % len(COLOURS)]
            medians = [statistics.median(by_size[size]) for size in sizes]
            axes.plot(sizes, medians, style, color=colour, ms=4, linewidth=1, label=literal(f"{library} {precision}"))
    for axes in grid[:, 0]:
        axes.set_ylabel("ms")
    for axes in grid.flat:
        if not axes.lines:
            axes.remove()
    add_legend(figure)
    return figure


def draw(path: Path) -> Figure:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    header = list(csv.reader(line for line in lines if line.startswith(("#", ";"))))
    table = csv.DictReader((line for line in lines if not line.startswith(("#", ";"))), restval="")
    columns = table.fieldnames or []
    if not header or not {"sheaf_speedup", "Time_FFT [ms]"} & set(columns):
        raise ValueError("not a result file as sheaf-bench or gearshifft writes it")
    return (draw_suite if "sheaf_speedup" in columns else draw_gearshifft)(header, list(table))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.csv")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="by default each file's own")
    arguments = parser.parse_args()
    status = 0
    for path in arguments.files:
        picture = (arguments.output or path.parent) / f"{path.stem}.png"
        try:
            figure = draw(path)
            picture.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(picture, dpi=90)
            print(picture)
        except (OSError, ValueError, KeyError, IndexError, csv.Error) as error:
            print(f"plot.py: {path}: {'missing ' if isinstance(error, KeyError) else ''}{error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
