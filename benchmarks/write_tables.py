"""Writes the tables of docs/performance.md, and its two charts, from benchmarks/results/*.json.

It replaces the text between each "<!-- table NAME -->" and the next "<!-- end -->".
"""

import argparse
import re
import sys
import textwrap
from pathlib import Path

from report import host, throughput
from report.cards import Cards

ROOT = Path(__file__).resolve().parents[1]
REGION = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
CHARTS = {"models.svg": ["models"], "peers.svg": ["torch_peers", "other_peers"]}


def rewritten(page: str, cards: Cards) -> str:
    def region(match: re.Match[str]) -> str:
        parts = filter(None, (throughput.REGIONS | host.REGIONS)[match[2]](cards))
        wrapped = (part if part.startswith("|") else textwrap.fill(part, 120) for part in parts)
        body = "\n\n".join(wrapped) or "This has not been measured."
        return f"{match[1]}\n{body}\n\n{match[3]}"

    return REGION.sub(region, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--check", action="store_true", help="write nothing, but fail if a table is out of date")
    add("--no-charts", action="store_true", help="leave the charts, which need Matplotlib")
    add("--results", type=Path, default=ROOT / "benchmarks/results", metavar="FOLDER")
    add("--docs", type=Path, default=ROOT / "docs", metavar="FOLDER")
    arguments = parser.parse_args()
    cards = Cards(arguments.results)
    if not cards.summaries:
        print(f"{arguments.results} has no results, so the page stays as it is")
        return
    path = arguments.docs / "performance.md"
    page = path.read_text(encoding="utf-8")
    wanted = rewritten(page, cards)
    if arguments.check:
        if page != wanted:
            sys.exit(f"{path} differs from the results. Run benchmarks/write_tables.py")
        return
    path.write_text(wanted, encoding="utf-8")
    if not arguments.no_charts:
        from report.chart import draw

        for name, steps in CHARTS.items():
            for figures in cards.measured(*steps)[:1]:
                draw(figures, arguments.docs / name)


if __name__ == "__main__":
    main()
