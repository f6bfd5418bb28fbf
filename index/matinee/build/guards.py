"""What keeps a bad export or a bad fit from replacing a good model, unless it is forced."""

import numpy as np

from matinee.core.dataset import Dataset
from matinee.core.errors import BuildError, DataError, quoted
from matinee.core.texts import MAX_ID_LENGTH
from matinee.models.reports import Metric

MIN_KEPT = 0.5  # of the store's ratings, rated movies and users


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


def check_quality(quality: list[Metric]) -> None:
    """Refuse a model whose whole NDCG interval lies below popularity's."""
    ndcg = {
        (each["protocol"], each["strategy"]): each for each in quality if each["metric"] == "ndcg"
    }
    for protocol in dict.fromkeys(protocol for protocol, _ in ndcg):
        ours, popular = ndcg[protocol, "default"], ndcg[protocol, "popular"]
        if ours["high"] < popular["low"]:
            _refuse(
                f"the new model is clearly worse than popularity on held-out data ({protocol}: "
                f"NDCG {ours['value']:.3f} against {popular['value']:.3f})"
            )


def _refuse(cause: str) -> None:
    raise BuildError(f"{cause}. Nothing was published: pass --force if this is right")
