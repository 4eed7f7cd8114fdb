"""Draws each workload's shares from the JSON of peers.py, and prints the tables of the manual.

Usage: chart.py PICTURE JSON...
"""

import json
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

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
    for form, (label, colour, marker) in STYLES.items():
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
    axes.set(xlim=(-1, len(names)), ylim=(0, 1.08), ylabel="Share of copy speed", title=card)
    axes.grid(color="#e8e8e8")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, title="Geometric means")
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |")


def print_head(*cells: str) -> None:
    print_row(cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    rows = [row for path in sys.argv[2:] for row in json.loads(Path(path).read_text())]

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
