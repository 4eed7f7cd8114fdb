"""Reads the summaries that measure.py writes, and derives the figures that the page shows."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORM_TITLES = {
    "weft": "weft",
    "autotuned": "torch.compile, autotuned",
    "compiled": "torch.compile",
    "jax": "JAX",
    "eager": "PyTorch eager",
    "jiterator": "Jiterator",
    "cupy": "CuPy",
}


@dataclass
class Figures:
    """What some steps measured on one card. A figure that is missing raises KeyError."""

    card: str
    machine: dict[str, str]
    # The keys are a name, a form and a figure, such as "add_f32", "weft" and "time_us".
    rows: dict[str, dict[str, dict[str, float]]]

    def time(self, name: str, form: str = "weft") -> float:
        return self.rows[name][form]["time_us"]

    def share(self, name: str, form: str = "weft") -> float:
        return self.rows[name][form]["copy_us"] / self.time(name, form)

    def shares(self, form: str) -> dict[str, float]:
        """Leaves out the decoding steps, which are too small for a copy to be their measure."""
        large = (name for name in self.rows if not name.startswith("decode"))
        return {name: self.share(name, form) for name in large if form in self.rows[name]}

    def leads(self) -> dict[str, float]:
        """Returns the fastest peer's time divided by weft's, for each name that has both."""
        return {
            name: min(self.time(name, form) for form in forms if form != "weft") / self.time(name)
            for name, forms in self.rows.items()
            if "weft" in forms and len(forms) > 1
        }

    def mean_lead(self) -> float:
        return statistics.geometric_mean(self.leads().values())


class Cards:
    """The summaries in a folder. A file's name, such as h100.json, names its card."""

    def __init__(self, folder: Path) -> None:
        self.summaries: dict[str, Any] = {
            path.stem.upper(): json.loads(path.read_text())
            for path in sorted(folder.glob("*.json"))
        }

    def measured(self, *steps: str) -> list[Figures]:
        """Returns the steps' figures, joined by name, for each card that has any."""
        found = []
        for card, summary in self.summaries.items():
            figures = Figures(card, summary["machine"], {})
            for step in steps:
                for name, forms in summary.get(step, {}).items():
                    figures.rows.setdefault(name, {}).update(forms)
            if figures.rows:
                found.append(figures)
        return found
