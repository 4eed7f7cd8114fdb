"""Reads and writes results: a case's rows, and the one file that sums up a card's run."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

# A row has a "name", a "form" and figures, such as "time_us" and "copy_us".
Row = dict[str, Any]


def row(name: str, form: str, **figures: float) -> Row:
    return {"name": name, "form": form, **figures}


def program_rows(program: Path, *arguments: str) -> Iterator[Row]:
    """Runs a C++ benchmark and yields its rows. If it fails, the error follows those it wrote."""
    with tempfile.NamedTemporaryFile("r") as file:
        ended = subprocess.run([program, "--json", file.name, *arguments], stdout=subprocess.PIPE)
        yield from json.loads(file.read() or "[]")
    ended.check_returncode()


def replace_text(path: Path, text: str) -> None:
    """A process that is killed meanwhile leaves the old text or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".draft")
    draft.write_text(text)
    draft.replace(path)


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Writes the file again after each row, so that a failure does not lose the rows before it."""
    written = []
    for new in rows:
        written.append(new)
        replace_text(path, json.dumps(written))
    replace_text(path, json.dumps(written))


def write_summary(path: Path, machine: Mapping[str, str], steps: Mapping[str, list[Row]]) -> None:
    """Nests the figures by step, name and form, to four digits and with a line for each name."""
    parts = [f'"machine": {json.dumps(machine)}']
    for step, rows in steps.items():
        named: dict[str, dict[str, object]] = {}
        for own in rows:
            figures = {k: float(f"{v:.4g}") for k, v in own.items() if not isinstance(v, str)}
            named.setdefault(own["name"], {})[own["form"]] = figures
        lines = (f' "{n}": {json.dumps(f, separators=(",", ":"))}' for n, f in named.items())
        if named:
            parts.append(f'"{step}": {{\n' + ",\n".join(lines) + "\n}")
    replace_text(path, "{\n" + ",\n".join(parts) + "\n}\n")
