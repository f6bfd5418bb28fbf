"""What keeps a bad export or a bad fit from replacing a good model, unless it is forced."""

import numpy as np

from matinee.core.dataset import Dataset
from matinee.core.errors import BuildError, DataError, quoted
from matinee.core.texts import MAX_ID_LENGTH
from matinee.models.model import Model
from matinee.models.reports import Metric

MIN_KEPT = 0.5  # of the store's ratings, rated movies and users
MIN_QUALITY = 0.75  # of the NDCG of the version in service
MIN_SHARED, SURE = 50, 2.0  # held-out cases; and standard errors, that make a loss no accident


def check_ids(dataset: Dataset) -> None:
    """A server refuses longer ids, so nobody could ask about them. Force does not lift this."""
    for kind, ids in (("user", dataset.users.ids), ("movie", dataset.movies.ids)):
        if len(longest := max(ids, key=len, default="")) > MAX_ID_LENGTH:
            raise DataError(
                f"the {kind} id {quoted(longest)} is over {MAX_ID_LENGTH} characters long"
            )


def check_successor(new: Dataset, old: Dataset) -> None:
    if new.scale != old.scale:
        _refuse(f"{new.name} is rated from {new.scale}, and the store's data from {old.scale}")
    if len(new.ratings) < MIN_KEPT * len(old.ratings):
        _refuse(
            f"with {new.name}, the store's {len(old.ratings):,} ratings "
            f"would shrink to {len(new.ratings):,}"
        )
    rated = [old.movies.ids[movie] for movie in np.flatnonzero(old.rating_counts)]
    active = [old.users.ids[user] for user in np.flatnonzero(old.ratings.lengths)]
    for kind, before, after in (
        ("rated movies", rated, new.movies.ids),
        ("users", active, new.users.ids),
    ):
        if (shared := len(set(before).intersection(after))) < MIN_KEPT * len(before):
            _refuse(
                f"{new.name} has the ids of only {shared:,} of the store's {len(before):,} {kind}"
            )
    had, has = (_listed_count(each) for each in (old, new))
    if has < MIN_KEPT * had:
        _refuse(f"with {new.name}, the {had:,} movies in the catalogue would shrink to {has:,}")


def _listed_count(dataset: Dataset) -> int:
    return len(dataset.movies.ids) - len(dataset.withdrawn) - len(dataset.unlisted or ())


def check_quality(new: Model, serving: Model | None) -> None:
    """Against the version in service, on the held-out cases that both were tested on.

    New accounts have no such case, so they cannot hold up a build. Where too few are shared, this
    goes by each one's own figure, and by popularity's.
    """
    old = serving.case_scores if serving else {}
    pairs = np.array([(score, old[key]) for key, score in new.case_scores.items() if key in old])
    if len(pairs) >= MIN_SHARED:
        (ours, theirs), losses = pairs.mean(axis=0), pairs[:, 1] - pairs[:, 0]
        if ours < MIN_QUALITY * theirs and losses.mean() > SURE * losses.std() / len(pairs) ** 0.5:
            _worse("the version in service", f"{len(pairs):,} users", ours, theirs)
        return
    figures, before = _ndcg(new), _ndcg(serving).get(("next", "default"))
    for protocol in dict.fromkeys(protocol for protocol, _ in figures):
        own, popular = figures[protocol, "default"], figures[protocol, "popular"]
        if own["high"] < popular["low"]:
            _worse("popularity", protocol, own["value"], popular["value"])
        if (
            protocol == "next"
            and before
            and own["high"] < before["low"]
            and own["value"] < MIN_QUALITY * before["value"]
        ):
            _worse("the version in service", protocol, own["value"], before["value"])


def _ndcg(model: Model | None) -> dict[tuple[str, str], Metric]:
    quality = model.quality if model else []
    return {(m["protocol"], m["strategy"]): m for m in quality if m["metric"] == "ndcg"}


def _worse(rival: str, basis: str, ours: float, theirs: float) -> None:
    _refuse(
        f"the new model is clearly worse than {rival} on held-out data ({basis}: "
        f"NDCG {ours:.3f} against {theirs:.3f})"
    )


def _refuse(cause: str) -> None:
    raise BuildError(f"{cause}. Nothing was published: pass --force if this is right")
