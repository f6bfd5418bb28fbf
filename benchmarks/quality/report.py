"""The results, as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.quality.entries import Entry
from benchmarks.quality.splits import Split
from matinee.build.evaluation import Protocol
from matinee.build.metrics import CUT
from matinee.index.dataset import Dataset
from matinee.index.records import Figure

_TITLES = {
    "ndcg": f"NDCG@{CUT}",
    "recall": f"Recall@{CUT}",
    "hit_rate": f"Hit rate@{CUT}",
    "coverage": "Coverage",
    "rmse": "RMSE",
}
_FLATTERED = (
    "† The best of several settings, chosen on the test part, which flatters it. "
    "The time is that of the chosen setting alone."
)


def heading(dataset: Dataset) -> str:
    return (
        f"# {dataset.name}\n\n{len(dataset.ratings):,} ratings, {len(dataset.users.ids):,} users, "
        f"{len(dataset.movies.ids):,} movies. Brackets hold 95% confidence intervals. "
        "Fit times are by the wall clock."
    )


def section(split: Split, entries: Sequence[Entry]) -> str:
    figures = entries[0].figures
    titles = ["Model", "Setting", *(_TITLES[figure["metric"]] for figure in figures), "Fit (s)"]
    unit = "ratings" if split.protocol is Protocol.RATING else "users"
    lines = ["", f"## {split.name}: {figures[0]['sample_size']:,} {unit}", ""]
    lines += [_line(titles), _line("---" for _ in titles), *map(_row, entries)]
    if any(entry.tried > 1 for entry in entries):
        lines += ["", _FLATTERED]
    return "\n".join(lines)


def _row(entry: Entry) -> str:
    setting = entry.setting + (f" (best of {entry.tried}) †" if entry.tried > 1 else "")
    seconds = "" if entry.seconds is None else f"{entry.seconds:.1f}"
    return _line([entry.model, setting, *map(_cell, entry.figures), seconds])


def _cell(figure: Figure) -> str:
    if figure["metric"] == "coverage":
        return f"{figure['value']:.1%}"
    return f"{figure['value']:.3f} [{figure['low']:.3f}, {figure['high']:.3f}]"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
