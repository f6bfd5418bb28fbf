"""What a version derives from its data: arrays as .npy, indexes as FAISS files, the rest as JSON.

Reading maps the arrays and indexes, so processes that open one version share its pages.
"""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

import faiss
import numpy as np

from matinee.core.attribute_index import AttributeIndex
from matinee.core.dataset import Dataset, Ratings
from matinee.core.title_index import TitleIndex
from matinee.index.sparse import SparseRows
from matinee.index.vectors import VectorIndex
from matinee.models.architecture import Architecture
from matinee.models.content import Content, Encoder
from matinee.models.ease import Ease
from matinee.models.factorization import Factorization
from matinee.models.item_stats import ItemStats
from matinee.models.layers import Dense
from matinee.models.model import Model, Precomputed
from matinee.models.ranker import Ranker, Rankers
from matinee.models.towers import MovieTower, Towers, UserTower
from matinee.models.transitions import Transitions
from matinee.models.trends import LiveRanker, Trends
from matinee.models.user_cf import UserCF
from matinee.models.vocabulary import Vocabulary
from matinee.store.files import map_array, write_array, write_json

MODEL_FORMAT = 6
"""Raise it when a part is added, dropped, moved or given a new meaning. Stores then rebuild."""

# The name on disk of each field of each class, in the fields' order.
PARTS: dict[type, str] = {
    Model: "data title_index attribute_index towers movie_vectors factorization item_embeddings "
    "audiences content "
    "user_cf ease short_transitions long_transitions item_stats trends head_rankers "
    "tail_rankers live_ranker user_embeddings precomputed quality training case_scores",
    Towers: "architecture vocabulary movie_slots user_slots movie user",
    Architecture: "width rating_width factors history hidden half_lives title_windows "
    "title_filters",
    Vocabulary: "words genres genders occupations title_length genres_length eras age_bands",
    MovieTower: "ids genres eras words convolution content",
    UserTower: "ids genders ages occupations ties gates shifts decays admits hidden heads",
    Factorization: "movies typical trust by_history by_traits by_length prior_precision by_head",
    UserCF: "count votes raters bit_rows bits reach recall nearest",
    AttributeIndex: "keys listings numbers ordered names types genres",
    TitleIndex: "terms posting_starts postings name_starts name_terms name_titles name_scores",
    Content: "encoder weights bias sharing widths cold log_share",
    Encoder: "numbers quantiles idf common",
    Ease: "weights",
    Transitions: "weights half_life",
    ItemStats: "counts table reception by_count by_trends trusted usual_stars usual_liking "
    "time_percentiles",
    Trends: "counts half_lives floors end liked_from established",
    LiveRanker: "in_session returning fallback",
    Rankers: "in_session returning",
    Ranker: "linear hidden output",
    Precomputed: "heads tails favorites similar_items",
    VectorIndex: "table index added probes recall clusters",
    SparseRows: "starts targets weights",
    Dense: "weight bias",
    Ratings: "starts movies values stars evidence times",
}


def parts(value: Any, name: str = "model") -> Iterator[tuple[str, object]]:  # noqa: ANN401
    """Each derived leaf, with a name such as `model.towers.user.hidden.bias`."""
    if type(value) in PARTS:
        for part, attribute in _attributes(type(value)):
            yield from parts(getattr(value, attribute), f"{name}.{part}")
    elif not isinstance(value, Dataset):
        yield name, value


def write_model(model: Model, folder: Path) -> None:
    others = {}
    for name, value in (*parts(model), *parts(model.dataset.ratings, "model.ratings")):
        if isinstance(value, np.ndarray):
            write_array(folder / f"{name}.npy", value)
        elif isinstance(value, faiss.Index):
            with (folder / f"{name}.faiss").open("wb") as file:
                faiss.write_index(value, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
        else:
            others[name] = value
    write_json(folder / "model.json", others)


def read_ratings(folder: Path) -> Ratings:
    ratings: Ratings = _read(Ratings, "model.ratings", folder, {})
    return ratings


def read_model(dataset: Dataset, folder: Path) -> Model:
    others = json.loads((folder / "model.json").read_bytes()) | {"model.data": dataset}
    model: Model = _read(Model, "model", folder, others)
    return model


def _read(kind: Any, name: str, folder: Path, others: dict[str, object]) -> Any:  # noqa: ANN401
    if name in others:
        return others[name]
    if kind in PARTS:
        kinds = get_type_hints(kind)
        return kind(
            *(
                _read(kinds[each], f"{name}.{part}", folder, others)
                for part, each in _attributes(kind)
            )
        )
    if kind is faiss.Index:
        return faiss.read_index(str(folder / f"{name}.faiss"), faiss.IO_FLAG_MMAP_IFC)
    return map_array(folder / f"{name}.npy")


def _attributes(kind: type) -> Iterator[tuple[str, str]]:
    return zip(PARTS[kind].split(), (field.name for field in fields(kind)), strict=True)
