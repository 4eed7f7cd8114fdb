"""The page's tables of kernels' speeds."""

import statistics
from collections.abc import Callable, Mapping
from functools import partial

from report import labels
from report.cards import FORM_TITLES, Cards, Figures
from report.markdown import Columns, Region, amount, for_each, ratio, table

MEAN = "Geometric mean"
WEFT_FORMS = {"Lambda": "lambda", "Source text": "source", "Fusion": "fusion"}


def share(figures: Figures, name: str, form: str = "weft") -> str:
    return ratio(figures.share(name, form))


def time(figures: Figures, name: str, form: str = "weft") -> str:
    return amount(figures.time(name, form))


def lead(figures: Figures, name: str) -> str:
    return ratio(figures.mean_lead() if name == MEAN else figures.leads()[name])


def verdict(figures: Figures) -> str:
    leads = figures.leads()
    if not leads:
        return ""
    behind = [f"{name} ({value:.2f})" for name, value in leads.items() if value < 0.97]
    losses = (
        f"more than 3% behind in {', '.join(behind)}" if behind else "never more than 3% behind"
    )
    return (
        f"On the {figures.card}, the geometric mean against the best peer is "
        f"{figures.mean_lead():.2f} over {len(leads)} workloads. weft is {losses}."
    )


def against_peers(steps: list[str], cards: Cards) -> list[str]:
    def cell(figures: Figures, name: str, form: str) -> str:
        shares = figures.shares(form)
        if name == MEAN:
            return ratio(statistics.geometric_mean(shares.values()))
        return ratio(shares[name]) if name in shares else f"{time(figures, name, form)} µs"

    measured = cards.measured(*steps)
    names = [*(name for figures in measured for name in figures.rows), MEAN]
    forms = for_each({title: form for form, title in FORM_TITLES.items()}, cell)
    last = {"Against the best peer": lead}
    later = {"weft": forms["weft"], **last}
    rows = {name: name for name in names}
    return [table("Workload", rows, measured, {**forms, **last}, later), *map(verdict, measured)]


def training(cards: Cards) -> list[str]:
    def kept(figures: Figures, name: str, form: str) -> str:
        return f"{figures.rows[name][form]['kept_bytes'] / 1e6:.1f}"

    columns: Columns = {
        **for_each({"weft, µs": "weft", "torch.compile, µs": "autotuned"}, time),
        "Against it": lead,
        **for_each({"weft keeps, MB": "weft", "It keeps, MB": "autotuned"}, kept),
    }
    later = {title: columns[title] for title in ("weft, µs", "Against it")}
    return [table("Layer", labels.TRAINING, cards.measured("training"), columns, later)]


def norm_widths(cards: Cards) -> list[str]:
    measured = cards.measured("norm_widths")
    widths = {name.split("_")[-1] for figures in measured for name in figures.rows}
    norms = {"RMSNorm": "rms_norm", "LayerNorm": "layer_norm"}
    columns = for_each(norms, lambda figures, width, norm: share(figures, f"{norm}_{width}"))
    rows = {width: f"{int(width):,}" for width in sorted(widths, key=int)}
    return [table("Width", rows, measured, columns)]


def llama(cards: Cards) -> list[str]:
    columns: Columns = {
        "Step, ms": lambda own, form: f"{own.time('llama', form) / 1e3:.1f}",
        "Peak, GiB": lambda own, form: f"{own.rows['llama'][form]['peak_bytes'] / 2**30:.2f}",
        "Last loss": lambda own, form: f"{own.rows['llama'][form]['last_loss']:.3f}",
        "Widest gap from eager's": lambda own, form: f"{own.rows['llama'][form]['loss_gap']:.4f}",
    }
    later = {"Step, ms": columns["Step, ms"]}
    return [table("Form", labels.LLAMA, cards.measured("llama"), columns, later)]


def table_for_each_card(
    measured: list[Figures], corner: str, rows: Mapping[str, str], columns: Columns
) -> list[str]:
    return [
        part for own in measured for part in (table(corner, rows, [own], columns, {}), verdict(own))
    ]


def block_scaling(cards: Cards) -> list[str]:
    def sized(figures: Figures, name: str, counts: tuple[int, ...]) -> str:
        """Returns the name at the first of these counts of rows that the workload has."""
        return [own for own in (f"{name}_{count}" for count in counts) if own in figures.rows][0]

    counts = {"32,768 rows": (32768,), "8,192": (8192,), "128": (128,), "1": (1, 32)}
    columns: Columns = {
        "Share": lambda figures, name: share(figures, sized(figures, name, (32768, 8192))),
        **for_each(counts, lambda figures, name, own: lead(figures, sized(figures, name, own))),
    }
    measured = cards.measured("block_scaling")
    return table_for_each_card(measured, "Workload", labels.BLOCK_SCALING, columns)


def serving(cards: Cards) -> list[str]:
    def cell(figures: Figures, name: str, tokens: int) -> str:
        return f"{time(figures, f'{name}_{tokens}')} µs, {lead(figures, f'{name}_{tokens}')}"

    columns = for_each({"1 token": 1, "16": 16, "128": 128, "2,048": 2048}, cell)
    return table_for_each_card(cards.measured("serving"), "Kernel", labels.SERVING, columns)


def operators(operands: Mapping[str, str], cards: Cards) -> list[str]:
    def odd_share(figures: Figures, name: str, form: str) -> str:
        return share(figures, f"{name}_odd", form)

    # A workload that is only a fusion has no other form to show.
    forms = {"Fusion": "fusion"} if operands is labels.FUSIONS else WEFT_FORMS
    odd = {f"Odd shape, {title.lower()}": form for title, form in list(forms.items())[:2]}
    columns: Columns = {
        "Copy, µs": lambda figures, name: amount(figures.rows[name]["fusion"]["copy_us"]),
        **for_each({**forms, "CUB": "cub"}, share),
        **for_each(odd, odd_share),
    }
    rows = {name: f"{name} | {text}" for name, text in operands.items()}
    measured = cards.measured("operators", "odd_shapes")
    return [table("Workload | Operands", rows, measured, columns, {"Fusion": columns["Fusion"]})]


def batch_invariant(cards: Cards) -> list[str]:
    rows, columns = {name: name for name in labels.REDUCTIONS}, for_each(WEFT_FORMS, share)
    return [table("Workload", rows, cards.measured("batch_invariant"), columns)]


def scans(cards: Cards) -> list[str]:
    def peer_time(figures: Figures, name: str) -> str:
        forms = [form for form in figures.rows[name] if form != "weft"]
        return time(figures, name, "CUB" if "CUB" in forms else forms[0])

    columns: Columns = {"Share": share, "weft, µs": time, "Peer, µs": peer_time}
    return [table("Workload | Peer", labels.SCANS, cards.measured("scans"), columns)]


def spread(shares: Callable[[Figures, str], list[float]], aim: float) -> Columns:
    """Returns columns that sum up the shares of a sweep."""
    summaries: dict[str, Callable[[list[float]], str]] = {
        "Median": lambda own: ratio(statistics.median(own)),
        "Tenth percentile": lambda own: ratio(own[len(own) // 10]),
        "Least": lambda own: ratio(own[0]),
        f"Under {aim:.2f}": lambda own: f"{sum(value < aim for value in own)} of {len(own)}",
    }
    return for_each(summaries, lambda figures, key, summary: summary(sorted(shares(figures, key))))


def scan_widths(cards: Cards) -> list[str]:
    def shares(figures: Figures, axis: str) -> list[float]:
        return [value for name, value in figures.shares("weft").items() if name.endswith(axis)]

    rows = {"axis_1": "Along rows", "axis_0": "Along columns"}
    return [table("Scan", rows, cards.measured("scan_widths"), spread(shares, 0.7))]


def layouts(cards: Cards) -> list[str]:
    def shares(figures: Figures, key: str) -> list[float]:
        form, figure = key.split()
        return [forms[form][figure] for forms in figures.rows.values() if form in forms]

    rows = {
        "source share": "Source text",
        "source with_fills": "The same, counting fills",
        "lambda share": "A lambda, as `map<std::uint8_t>`",
        "lambda with_fills": "The same, counting fills",
    }
    return [table("Form", rows, cards.measured("layouts"), spread(shares, 0.6))]


def engine(cards: Cards) -> list[str]:
    peers = {"PyTorch eager, µs": "eager", "torch.compile, µs": "compiled"}
    columns: Columns = {"weft, µs": time, "Share": share, **for_each(peers, time)}
    later: Columns = {"weft, µs": time, "Against the best peer": lead}
    return [table("Workload", labels.ENGINE, cards.measured("engine"), columns, later)]


def adamw(cards: Cards) -> list[str]:
    later: Columns = {"weft, µs": time, "Against the best peer": lead}
    columns: Columns = {
        "weft, µs": time,
        "Prepared, µs": lambda figures, name: time(figures, f"{name}_prepared"),
        "Prepared, share": lambda figures, name: share(figures, f"{name}_prepared"),
        **for_each({"PyTorch fused, µs": "fused", "PyTorch foreach, µs": "foreach"}, time),
    }
    return [table("f32 tensors", labels.ADAMW, cards.measured("engine"), columns, later)]


REGIONS: dict[str, Region] = {
    **{suite: partial(against_peers, [suite]) for suite in ("models", "simulation", "layers")},
    "peers": partial(against_peers, ["torch_peers", "other_peers"]),
    "maps": partial(operators, labels.MAPS),
    "reductions": partial(operators, labels.REDUCTIONS),
    "fusions": partial(operators, labels.FUSIONS),
    **{own.__name__: own for own in (training, norm_widths, llama, block_scaling, serving)},
    **{own.__name__: own for own in (batch_invariant, scans, scan_widths, layouts, engine, adamw)},
}
