"""The rankers' training examples: the serving path's candidates, labelled by what came next."""

from collections.abc import Iterator

import numpy as np

from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import Cut, Validation
from matinee.build.parallel import stream
from matinee.build.progress import Report, part
from matinee.build.training.batches import log_prior
from matinee.build.training.inputs import Example, RankerInputs
from matinee.build.training.worker import TorchProcess
from matinee.core.arrays import Rows
from matinee.core.dataset import Dataset
from matinee.core.user import user_context
from matinee.models.model import Model
from matinee.models.ranker import Rankers
from matinee.models.trends import votes_of
from matinee.ranking.features import blend
from matinee.ranking.signals import Signal
from matinee.ranking.stages import Ranking

BLENDS = Rankers(
    in_session=blend(
        {
            Signal.NEXT: 0.5,
            Signal.LATER: 0.3,
            Signal.EASE_RECENT: 0.2,
            Signal.SHORT_TRANSITIONS: 0.1,
            Signal.SLOW_TREND: 0.1,
        }
    ),
    returning=blend(
        {
            Signal.LATER: 0.2,
            Signal.RATING: 0.15,
            Signal.USER_CF: 0.05,
            Signal.EASE: 0.1,
            Signal.TREND: 0.25,
            Signal.SLOW_TREND: 0.2,
        }
    ),
)
UNDATED = blend({Signal.EASE: 0.6, Signal.LATER: 0.3, Signal.NEXT: 0.1})  # in place of both
# Where the tail's fit starts. The network is already a softmax over the whole catalogue.
NETWORK = Rankers(
    in_session=blend({Signal.NEXT: 0.5, Signal.LATER: 0.5}, raw=True),
    returning=blend({Signal.LATER: 1}, raw=True),
)

MAX_EXAMPLES, MAX_TAIL_EXAMPLES = 12_000, 4000
HIDDEN = 32
NEXT_WEIGHT = 0.7  # of the very next movie, beside a total of 1 for the liked ones
NEGATIVES = 64  # drawn for each example, to stand for the movies that were not retrieved
MAX_MISSED = 32  # of the relevant movies that were not retrieved, in one example


def fit_rankers(
    model: Model,
    dataset: Dataset,
    validation: Validation,
    torch: TorchProcess,
    seed: int,
    report: Report,
) -> tuple[Rankers, Rankers]:
    """For the head and the tail. `model` is the validation fit, and `dataset` has every rating."""
    dated = dataset.ratings.dated  # or else nobody can be seen to come back
    sessions = validation.for_fitting(Protocol.NEXT)
    if dated:
        sessions = _staggered(dataset, sessions)
    returns = validation.for_fitting(Protocol.CUTOFF) if dated else sessions
    tasks: list[RankerInputs] = []
    for in_session, cuts, own in (
        (True, sessions, part(report, 0, 0.5)),
        (False, returns, part(report, 0.5, 0.6)),
    ):
        head, tail, random = list[Example](), list[Example](), np.random.default_rng(seed)
        examples = _examples(model, dataset, cuts, random, in_session=in_session)
        for done, (retrieved, whole) in enumerate(examples):
            head += [retrieved] * bool(retrieved.gains.any())
            tail += [whole] * (len(tail) < MAX_TAIL_EXAMPLES and bool(whole.gains.any()))
            own(done / len(cuts), "")
        blended, network = (
            each.in_session if in_session else each.returning for each in (BLENDS, NETWORK)
        )
        # Among the best candidates, a hidden layer overfits all but sequences.
        start, hidden = blended if dated else UNDATED, HIDDEN * (in_session and dated)
        tasks += RankerInputs(head, start, hidden, seed), RankerInputs(tail, network, HIDDEN, seed)
    fitted = torch.run("matinee.build.training.listwise:fit", tasks, part(report, 0.6, 1))
    return Rankers(*fitted[::2]), Rankers(*fitted[1::2])


def _staggered(dataset: Dataset, cuts: list[Cut]) -> list[Cut]:
    """Where users are few, each is also cut at later points."""
    lengths, each = dataset.ratings.lengths, max(1, MAX_EXAMPLES // max(len(cuts), 1))
    return [
        Cut(user, later)
        for user, known in cuts
        for later in range(known, lengths[user], -(-(lengths[user] - known) // each))
    ]


def _examples(
    model: Model,
    dataset: Dataset,
    cuts: list[Cut],
    random: np.random.Generator,
    *,
    in_session: bool,
) -> Iterator[tuple[Example, Example]]:
    """For each cut, an example of the retrieved movies, and one that stands for all the unseen.

    The second adds the relevant movies that were missed, and a sample of the rest. Each of those
    counts for as many as it stands for, so the softmax is in effect over the whole catalogue.
    """
    chances = np.exp(log_prior(model.item_stats.counts), dtype=np.float64)
    chances /= chances.sum()
    chosen, worth = dataset.ratings.chosen, votes_of(dataset.ratings)[0]
    draws = random.choice(len(chances), (len(cuts), NEGATIVES), p=chances).astype(np.int32)

    def both(given: tuple[Cut, Rows]) -> tuple[Example, Example]:
        (row, known), drawn = given
        whole = user_context(dataset, row)
        user = whole.first(known)._replace(in_session=in_session)
        ranking = Ranking(model, user)
        retrieved = ranking.retrieved.candidates
        span = dataset.ratings.span(row)
        future, liked = whole.movies[known:], worth[span][known:]
        gains = liked / np.sqrt(max(liked.sum(), 1) * np.clip(liked.sum(), 1, 10))
        gains[np.flatnonzero(chosen[span][known:])[:1]] += NEXT_WEIGHT * in_session
        gain_of = dict(zip(future[gains > 0].tolist(), gains[gains > 0].tolist(), strict=True))

        taken = set(retrieved.tolist())
        missed = [movie for movie in gain_of if movie not in taken][:MAX_MISSED]
        taken.update(gain_of, user.seen.tolist())
        negatives = [movie for movie in drawn.tolist() if movie not in taken]
        movies, size = [*retrieved.tolist(), *missed, *negatives], len(retrieved)
        labels = np.array([gain_of.get(movie, 0) for movie in movies], np.float32)
        log_weights = np.zeros(len(movies), np.float32)
        log_weights[size + len(missed) :] = -np.log(NEGATIVES * chances[negatives])
        table = ranking.features(np.array(movies, np.int32))
        return (
            Example(table[:size], labels[:size], log_weights[:size]),
            Example(table, labels, log_weights),
        )

    return stream(both, zip(cuts, draws, strict=True))
