"""Draws each workload's shares and prints the tables of the manual.

The JSON is from peers.py or from models/time_models.py.

Usage: chart.py PICTURE JSON...
"""

import json
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

# A label, a colour and a marker for each form.
STYLES = {
    "weft": ("weft", "#d62728", "o"),
    "autotuned": ("torch.compile, autotuned", "#1f4e9c", "D"),
    "compiled": ("torch.compile", "#6fa8dc", "s"),
    "jax": ("JAX", "#2ca02c", "^"),
    "eager": ("PyTorch eager", "#7f7f7f", "x"),
    "jiterator": ("Jiterator", "#e69f00", "+"),
    "cupy": ("CuPy", "#9467bd", "1"),
}

# The outer key is the form, such as "weft" or "jax", and the inner key is the workload.
Figures = dict[str, dict[str, float]]


def geometric_mean(figures: Figures, form: str) -> float:
    return statistics.geometric_mean(figures[form].values())


def draw(shares: Figures, card: str, path: str) -> None:
    names = list(shares["weft"])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "weft", "font.size": 9})
    figure, axes = plt.subplots(figsize=(10, 4.8), layout="constrained")
    for form in shares:
        label, colour, marker = STYLES[form]
        axes.plot(
            [names.index(name) for name in shares[form]],
            list(shares[form].values()),
            marker,
            color=colour,
            markersize=7 if form == "weft" else 4.5,
            markerfacecolor=colour if form == "weft" else "none",
            zorder=3 if form == "weft" else 2,
            label=f"{label}: {geometric_mean(shares, form):.2f} over {len(shares[form])}",
        )
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-1, len(names)), ylim=(0, 1.15), ylabel="Share of copy speed", title=card)
    axes.grid(color="#e8e8e8")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, title="Geometric means")
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |")


def print_head(*cells: str) -> None:
    print_row(cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def show_models(rows: list[dict[str, Any]], picture: str) -> None:
    """Draws the suite called "models", and prints a table for each suite."""
    forms = [form for form in STYLES if any(row["form"] == form for row in rows)]
    for suite in dict.fromkeys(row["suite"] for row in rows):
        own = [row for row in rows if row["suite"] == suite]
        times = {f: {r["name"]: r["time_us"] for r in own if r["form"] == f} for f in forms}
        # A decoding step is too small for a copy to be its measure.
        large = [row for row in own if not row["name"].startswith("decode")]
        shares = {f: {r["name"]: r["share"] for r in large if r["form"] == f} for f in forms}
        if suite == "models":
            draw(shares, own[0]["card"], picture)
        print_head("Workload", *(STYLES[form][0] for form in forms), "Against the best peer")
        ratios = []
        for name, time in times["weft"].items():
            ratios.append(min(times[f][name] for f in forms[1:] if name in times[f]) / time)
            figures, pattern = (
                (shares, "{:.2f}") if name in shares["weft"] else (times, "{:.1f} µs")
            )
            cells = (pattern.format(figures[f][name]) if name in figures[f] else "" for f in forms)
            print_row([name, *cells, f"{ratios[-1]:.2f}"])
        mean = statistics.geometric_mean(ratios)
        print_row(["Geometric mean", *("" for _ in forms), f"{mean:.2f}"])
        print()


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    rows = [row for path in sys.argv[2:] for row in json.loads(Path(path).read_text())]
    if "suite" in rows[0]:
        show_models(rows, sys.argv[1])
        return

    def figures(size: int | None, field: str) -> Figures:
        sized = [row for row in rows if row["rows"] == size]
        return {form: {r["name"]: r[field] for r in sized if r["form"] == form} for form in STYLES}

    shares = figures(None, "share")
    if not all(shares.values()):
        sys.exit("the JSON must have every form at full size")
    draw(shares, rows[0]["card"], sys.argv[1])
    labels = [label for label, _, _ in STYLES.values()]
    print_head("Workload", *labels)
    for name in shares["weft"]:
        print_row([name, *(f"{own[name]:.2f}" if name in own else "" for own in shares.values())])
    print_row(["Geometric mean", *(f"{geometric_mean(shares, form):.3f}" for form in STYLES)])

    print()
    print_head("Rows", *labels)
    for size in sorted({row["rows"] for row in rows} - {None}):
        times = figures(size, "time_us")
        print_row([f"{size}, µs", *(f"{geometric_mean(times, form):.1f}" for form in STYLES)])
        beaten = (
            sum(time < times["weft"][name] for name, time in own.items()) for own in times.values()
        )
        counts = [
            f"{count} of {len(own)}" for count, own in zip(beaten, times.values(), strict=True)
        ]
        print_row([f"{size}, faster than weft in", "", *counts[1:]])


if __name__ == "__main__":
    main()
