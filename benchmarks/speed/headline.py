"""The serving targets: Matinee, the peer and the limit, in interleaved rounds."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import islice
from operator import methodcaller as call
from statistics import median

from benchmarks.speed import load, report
from benchmarks.speed.calls import Calls, Draw
from benchmarks.speed.load import IN_FLIGHT, Result
from benchmarks.speed.processes import Server
from matinee.client import Client
from matinee.v1 import recommender_pb2 as pb

BATCH, WRITE_RATE, ACTIVE = 100, 100, 1000
LIMIT, PEER, FOLD_IN = "The limit", "The peer", "The peer, 20-film history"
RETURNING, GENRE = "Recommend, returning user", "Recommend, common genre"
CONDITIONS = "Recommend, two conditions"
QUIET, FLOWING = f"{RETURNING}, no write ever", f"{RETURNING}, {WRITE_RATE} writes a second"
TESTED = f"{RETURNING}, in an experiment"
HISTORY, CHANGED = "Recommend, 20-film history", "Recommend, just after feedback"
AGAIN, ALTERNATING = "Recommend, an active user again", "Writes and reads, alternating"
SIMILAR, FAVORITE, FEEDBACK = "SimilarItems", "UserFavorite", "RecordFeedback"
BATCHED = f"BatchRecommend of {BATCH}"
ALONE, KEYED = ", one in flight", ", with keys and metrics"

type Trials = dict[str, Callable[[float], Result]]


def measure(
    draw: Draw,
    ours: Server,
    keyed: Server,
    quiet: Server,
    tested: Server,
    peer: Server,
    limit: Server,
    seconds: float,
    rounds: int,
) -> None:
    """`keyed` is Matinee again, with keys and an HTTP port. `quiet` gets no writes.

    `tested` is running an experiment whose arms are the same.
    """
    trials = _trials(draw, ours, keyed, quiet, tested, peer, limit)
    for trial in trials.values():
        trial(seconds / 5)  # to warm up
    results: dict[str, list[Result]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            results[name].append(trial(seconds))

    title = f"Raw gRPC, {IN_FLIGHT} in flight: medians of {rounds} rounds of {seconds:g} s"
    report.table(title, "Work", "Calls a second", "Range", "p50 (ms)", "p99 (ms)", "Failed")
    for name, own in results.items():
        rates = [each.per_second for each in own]
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        p50, p99 = (median(each.millis(quantile) for each in own) for quantile in (0.5, 0.99))
        report.row(name, median(rates), spread, p50, p99, sum(each.failed for each in own))
    _judge(results)


def _trials(
    draw: Draw,
    ours: Server,
    keyed: Server,
    quiet: Server,
    tested: Server,
    peer: Server,
    limit: Server,
) -> Trials:
    """Each takes its seconds. Those that are compared stand close together, to share the noise."""
    returning = Calls(lambda: call("recommend", draw.reader()))
    genre = Calls(lambda: call("recommend", draw.reader(), genres=draw.genre()))
    narrowed = Calls(lambda: call("recommend", draw.reader(), conditions=draw.conditions()))
    similar = Calls(lambda: call("similar_items", draw.movie()))
    favorite = Calls(lambda: call("user_favorite", draw.reader()))
    history = Calls(lambda: call("recommend", history=draw.history()))
    batch = Calls(lambda: call("batch_recommend", [draw.reader() for _ in range(BATCH)]), 200)
    feedback = Calls(lambda: call("record_feedback", draw.writer(), draw.ratings(1)))
    active = Calls(lambda: call("recommend", draw.writer()), ACTIVE)

    def both(name: str, run: Callable[[Server, float], Result]) -> Trials:
        return {name: partial(run, ours), name + KEYED: partial(run, keyed)}

    return {
        **both(BATCHED, batch.run),
        PEER: partial(returning.run, peer),
        **both(RETURNING, returning.run),
        CONDITIONS: partial(narrowed.run, ours),
        QUIET: partial(returning.run, quiet),
        TESTED: partial(returning.run, tested),
        FLOWING: partial(_with_feedback, returning, feedback, ours),
        **both(GENRE, genre.run),
        **both(SIMILAR, similar.run),
        LIMIT: partial(returning.run, limit),
        **both(FAVORITE, favorite.run),
        **both(FEEDBACK, feedback.run),
        **both(HISTORY, history.run),
        FOLD_IN: partial(history.run, peer),
        **both(CHANGED, partial(_after_feedback, draw, IN_FLIGHT)),
        ALTERNATING: partial(_alternating, feedback, ours),
        AGAIN: partial(_asking_again, active, ours),
        HISTORY + ALONE: partial(history.run, ours, in_flight=1),
        FOLD_IN + ALONE: partial(history.run, peer, in_flight=1),
        CHANGED + ALONE: partial(_after_feedback, draw, 1, ours),
    }


def _with_feedback(reads: Calls, writes: Calls, server: Server, seconds: float) -> Result:
    stop = threading.Event()

    def write() -> None:
        with Client(server.target) as client:
            while not stop.wait(10 / WRITE_RATE):
                for _ in range(10):
                    next(writes.for_client)(client)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        return reads.run(server, seconds)
    finally:
        stop.set()
        thread.join()


def _after_feedback(draw: Draw, in_flight: int, server: Server, seconds: float) -> Result:
    """Each user is asked about once, after a write of their own, so no cache can answer."""
    count = min(len(draw.writers), max(IN_FLIGHT, int(2000 * seconds)))
    users = [draw.writer() for _ in range(count)]
    writes = [
        pb.RecordFeedbackRequest(
            user_id=user, ratings=[pb.Rating(movie_id=movie, rating=rating)]
        ).SerializeToString()
        for user in users
        for movie, rating in draw.ratings(1).items()
    ]
    written = load.run(server, "RecordFeedback", writes, 5 * seconds)
    asks = [pb.RecommendRequest(user_id=user).SerializeToString() for user in users]
    result = load.run(server, "Recommend", asks[: len(written.latencies)], seconds, in_flight)
    result.failed += written.failed
    return result


def _alternating(writes: Calls, server: Server, seconds: float) -> Result:
    """Each user asks for a list as soon as their write is answered. Both count as calls."""

    def ask(write: bytes) -> bytes:
        user_id = pb.RecordFeedbackRequest.FromString(write).user_id
        return pb.RecommendRequest(user_id=user_id).SerializeToString()

    return load.run(server, writes.rpc, writes.bodies, seconds, then=("Recommend", ask))


def _asking_again(reads: Calls, server: Server, seconds: float) -> Result:
    """Users who have written, and have been given a list since."""
    load.run(server, reads.rpc, islice(reads.bodies, ACTIVE), load.TIMEOUT)
    return reads.run(server, seconds)


def _judge(results: dict[str, list[Result]]) -> None:
    def times(
        name: str, base: str, figure: Callable[[Result], float] = lambda each: each.per_second
    ) -> float:
        pairs = zip(results[name], results[base], strict=True)
        return median(report.ratio(figure(ours), figure(theirs)) for ours, theirs in pairs)

    report.targets("Serving targets: medians of each round's ratio")
    report.at_least(f"{RETURNING}: rate over the peer's", times(RETURNING, PEER), 2, "x")
    tail = times(RETURNING, PEER, lambda each: each.millis(0.99))
    report.at_most(f"{RETURNING}: p99 over the peer's", tail, 0.5, "x")
    report.at_least(
        f"{CONDITIONS}: share of the unfiltered", 100 * times(CONDITIONS, RETURNING), 80, "%"
    )
    report.at_least(f"{FLOWING}: share of the rate with none", 100 * times(FLOWING, QUIET), 90, "%")
    report.at_least(f"{TESTED}: share of the rate with none", 100 * times(TESTED, QUIET), 90, "%")
    for name in (GENRE, SIMILAR, FAVORITE):
        report.at_least(f"{name}: share of the limit", 100 * times(name, LIMIT), 60, "%")
    for name, goal in ((HISTORY, 1), (CHANGED, 1), (ALTERNATING, 1), (AGAIN, 2)):
        report.at_least(f"{name}: rate over the peer's fold-in", times(name, FOLD_IN), goal, "x")
    for name in (HISTORY, CHANGED):
        p99 = median(each.millis(0.99) for each in results[name + ALONE])
        report.at_most(f"{name}{ALONE}: p99", p99, 2, " ms")
    report.at_least(f"{BATCHED}: users over the peer's", BATCH * times(BATCHED, PEER), 8, "x")
    report.at_least(f"{FEEDBACK}: share of the limit", 100 * times(FEEDBACK, LIMIT), 25, "%")
    for name in results:
        if name.endswith(KEYED):
            share = 100 * times(name, name.removesuffix(KEYED))
            report.at_least(f"{name}: share of the rate without", share, 90, "%")
    report.at_most("Failed calls", sum(each.failed for own in results.values() for each in own), 0)
