"""The page's tables of what the host does: launches, compiles and kernels on the CPU."""

import statistics

from report import labels
from report.cards import Cards, Figures
from report.markdown import Columns, Region, amount, for_each, ratio, table
from report.throughput import WEFT_FORMS, share, time


def machines(cards: Cards) -> list[str]:
    measured = [Figures(card, own["machine"], {}) for card, own in cards.summaries.items()]
    rows = {key: key for figures in measured for key in figures.machine}
    return [table("Part", rows, measured, {"": lambda figures, key: figures.machine[key]})]


def launches(cards: Cards) -> list[str]:
    def against_bare(figures: Figures, key: str) -> str:
        name, form = key.split("/")
        return ratio(figures.time(name, form) / figures.time(name, "bare launch"))

    columns: Columns = {
        "µs": lambda figures, key: ratio(figures.time(*key.split("/"))),
        "Times a bare launch's": against_bare,
    }
    return [table("Call", labels.LAUNCHES, cards.measured("launches"), columns)]


def python_calls(cards: Cards) -> list[str]:
    def against_jiterator(figures: Figures, form: str) -> str:
        return ratio(figures.time("add", form) / figures.time("add", "Jiterator"))

    columns: Columns = {
        "µs": lambda figures, form: time(figures, "add", form),
        "Times Jiterator's": against_jiterator,
    }
    return [table("Call", labels.PYTHON_CALLS, cards.measured("python_calls"), columns)]


def first_maps(cards: Cards) -> list[str]:
    def cell(figures: Figures, name: str, form: str) -> str:
        own = figures.rows[name][form]
        return f"{amount(own['first_us'] / 1e3)}, then {amount(own['time_us'] / 1e3)}"

    rows = {"contiguous": "Contiguous", "strided": "A broadcast row", "transposed": "Transposed"}
    columns = for_each({"Cold": "weft", "From disk": "from_disk", "Jiterator": "jiterator"}, cell)
    return [table("Second operand", rows, cards.measured("first_calls"), columns)]


def first_fusions(cards: Cards) -> list[str]:
    def cell(figures: Figures, key: str) -> str:
        if key == "empty":
            return amount(figures.time("empty_kernel", "nvrtc") / 1e3)
        if key in ("weft", "jax"):
            return amount(statistics.median(figures.time(n, key) for n in labels.FUSIONS) / 1e3)
        models = [name for name, forms in figures.rows.items() if "model" in forms]
        times = sorted((figures.time(name, "model") / 1e3, name) for name in models)
        if key == "median":
            return f"{amount(statistics.median(own for own, _ in times))} (of {len(times)})"
        return f"{amount(times[-1][0])} ({times[-1][1]})"

    rows = {
        "empty": "NVRTC's compile of an empty kernel",
        "weft": "The median of the eight [fusions](#fusions)",
        "jax": "The same in JAX",
        "median": "The median of the [models](#models)",
        "slowest": "The slowest of the models",
    }
    return [table("First call", rows, cards.measured("first_calls"), {"ms": cell})]


def cpu(cards: Cards) -> list[str]:
    def against_torch(figures: Figures, name: str) -> str:
        forms = [form for form in WEFT_FORMS.values() if form in figures.rows[name]]
        peer = figures.time(name, "eager")
        return ", ".join(ratio(peer / figures.time(name, form)) for form in forms)

    columns = {**for_each(WEFT_FORMS, share), "Times PyTorch's speed, in that order": against_torch}
    return [
        table("Workload", {n: n for n in own.rows if n != "small_stencil"}, [own], columns, {})
        for own in cards.measured("cpu")
    ]


def two_times(step: str, name: str, corner: str, forms: dict[str, str], unit: str) -> Region:
    """Returns a table of the times of two forms, and of the first as a multiple of the second."""

    def cell(figures: Figures, form: str) -> str:
        if form in forms:
            return amount(figures.time(name, form) / {"µs": 1, "s": 1e6}[unit])
        first, second = (figures.time(name, own) for own in forms)
        return ratio(first / second)

    rows = {**{form: f"{label}, {unit}" for form, label in forms.items()}, "ratio": "Ratio"}
    return lambda cards: [table(corner, rows, cards.measured(step), {"": cell})]


def planning(cards: Cards) -> list[str]:
    rows = {
        "pointwise": "Pointwise",
        "reductions along rows": "With reductions along rows",
        "along rows and columns": "Along rows and columns",
    }
    counts = {"1,000 operations, ms": "1000", "10,000, ms": "10000"}
    columns = for_each(counts, lambda figures, name, count: amount(figures.time(name, count) / 1e3))
    return [table("Fusion", rows, cards.measured("planning"), columns)]


REGIONS: dict[str, Region] = {
    **{own.__name__: own for own in (machines, launches, python_calls, cpu, planning)},
    **{own.__name__: own for own in (first_maps, first_fusions)},
    "small_stencil": two_times(
        "cpu", "small_stencil", "A step", {"fusion": "The fusion", "loop": "A plain loop"}, "µs"
    ),
    "compile_time": two_times(
        "compile_time", "ten_lambdas", "Ten lambdas", {"weft": "weft", "cub": "CUB"}, "s"
    ),
}
