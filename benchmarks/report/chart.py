"""Draws each workload's share of copy speed, for weft and for each peer."""

import statistics
from pathlib import Path

import matplotlib.pyplot as plt

from report.cards import FORM_TITLES, Figures

# These are each form's colour and marker.
STYLES = {
    "weft": ("#d62728", "o"),
    "autotuned": ("#1f4e9c", "D"),
    "compiled": ("#6fa8dc", "s"),
    "jax": ("#2ca02c", "^"),
    "eager": ("#7f7f7f", "x"),
    "jiterator": ("#e69f00", "+"),
    "cupy": ("#9467bd", "1"),
}


def draw(figures: Figures, path: Path) -> None:
    shares = {form: own for form in STYLES if (own := figures.shares(form))}
    names = list(dict.fromkeys(name for own in shares.values() for name in own))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "weft", "font.size": 9})
    figure, axes = plt.subplots(figsize=(10, 4.8), layout="constrained")
    for form in shares:
        colour, marker = STYLES[form]
        mean = statistics.geometric_mean(shares[form].values())
        axes.plot(
            [names.index(name) for name in shares[form]],
            list(shares[form].values()),
            marker,
            color=colour,
            markersize=7 if form == "weft" else 4.5,
            markerfacecolor=colour if form == "weft" else "none",
            zorder=3 if form == "weft" else 2,
            label=f"{FORM_TITLES[form]}: {mean:.2f} over {len(shares[form])}",
        )
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-1, len(names)), ylim=(0, 1.15), ylabel="Share of copy speed")
    axes.set_title(figures.machine["GPU"])
    axes.grid(color="#e8e8e8")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, title="Geometric means")
    figure.savefig(path, metadata={"Date": None})
