"""The results, as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.quality.entries import Entry
from benchmarks.quality.splits import Split
from matinee.build.evaluation.metrics import CUT
from matinee.build.evaluation.protocols import Protocol
from matinee.core.dataset import Dataset
from matinee.models.reports import Metric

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
    metrics = entries[0].metrics
    titles = ["Model", "Setting", *(_TITLES[metric["metric"]] for metric in metrics), "Fit (s)"]
    unit = "ratings" if split.protocol is Protocol.RATING else "lists"
    lines = ["", f"## {split.name}: {metrics[0]['sample_size']:,} {unit}", ""]
    lines += [_line(titles), _line("---" for _ in titles), *map(_row, entries)]
    if any(entry.tried > 1 for entry in entries):
        lines += ["", _FLATTERED]
    return "\n".join(lines)


def _row(entry: Entry) -> str:
    setting = entry.setting + (f" (best of {entry.tried}) †" if entry.tried > 1 else "")
    seconds = "" if entry.seconds is None else f"{entry.seconds:.1f}"
    return _line([entry.model, setting, *map(_cell, entry.metrics), seconds])


def _cell(metric: Metric) -> str:
    if metric["metric"] == "coverage":
        return f"{metric['value']:.1%}"
    return f"{metric['value']:.3f} [{metric['low']:.3f}, {metric['high']:.3f}]"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
