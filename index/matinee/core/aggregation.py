"""The one rule, from a user's events to what the models learn. docs/events.md states it in words.

`combine` keeps the events that can still matter, whatever else arrives and whatever is erased up to
any time. That is a function of the set of events, so neither their order, nor how they were split,
nor an event given twice changes it. `summarize` then gives each movie its stars.
"""

from enum import IntEnum

import numpy as np

from matinee.core.arrays import Codes, Floats, Mask, Offsets, Rows, Times
from matinee.core.compiled import compiled
from matinee.core.events import Kind, Records
from matinee.core.scale import LIKED


class Evidence(IntEnum):
    """What a movie's stars rest on."""

    CLICKED = 0
    SAVED = 1
    WATCHED = 2  # From here, the movie has been seen.
    STOPPED = 3  # From here, the stars were measured: by a play that stopped before half way,
    PLAYED = 4  # by a longer one, repeats or an amount,
    THUMBED = 5  # or, from here, by the user's own word.
    RATED = 6


SEEN, FINISHED = np.float32(0.1), np.float32(0.9)  # progress; the credits are seldom watched
INDIFFERENT, CLICKED, SAVED = 3.0, 3.2, 3.6  # stars
REPEATS = LIKED, 4.6, 5.0  # stars for finishing a movie on one day, on two, and on more
AMOUNTS = 10  # of a movie's largest amounts, that are added up
AMOUNT_SPREAD = 2.0  # in natural logs: seven times the user's usual amount is 4.76 stars
DAY = 86_400


@compiled()
def confidence(stars: Floats, evidence: Codes) -> Floats:
    """How much each movie counts as one of the user's: 1 if it was rated, or simply watched."""
    weights = np.ones(len(stars), np.float32)
    for place in range(len(stars)):
        if evidence[place] == Evidence.STOPPED.value:
            weights[place] = stars[place] - INDIFFERENT
        elif evidence[place] != Evidence.RATED.value:
            weights[place] = max(1 + (stars[place] - LIKED) / 1.5, 0.1)
    return weights


@compiled()
def combine(
    starts: Offsets, held: Records, new_starts: Offsets, new: Records, in_order: bool
) -> tuple[Offsets, Records]:
    """Add new events to those held. User `u` owns `starts[u]:starts[u + 1]`, oldest first.

    If the new ones are `in_order`, that orders different movies at one time. Otherwise rows do.
    """
    both, ends = np.empty(len(held) + len(new), held.dtype), np.zeros_like(new_starts)
    for user in range(len(new_starts) - 1):
        first, end = ends[user], ends[user]
        for place in range(starts[user], starts[user + 1]):
            both[end] = held[place]
            end += 1
        ordered = end - first
        for place in range(new_starts[user], new_starts[user + 1]):
            both[end] = new[place]
            end += 1
        if ordered < end - first:
            events = _by_time(both[first:end], end - first if in_order else ordered)
            end = first
            for place, kept in enumerate(_still_matter(events)):
                both[end] = events[place]
                end += kept
        ends[user + 1] = end
    return ends, both[: ends[-1]]  # The rest was hardly touched, so it takes next to no memory.


@compiled()
def _argsort(keys: Times) -> Offsets:
    for place in range(1, len(keys)):
        if keys[place] < keys[place - 1]:
            return np.argsort(keys, kind="mergesort")
    return np.arange(len(keys))


@compiled()
def _by_movie(events: Records) -> Offsets:
    """Each movie's events together, and in order. With no repeats, that takes no sorting."""
    firsts, size = np.empty(len(events)), 2 * len(events) + 1
    table = np.full(size, -1, np.int32)  # the first place of each movie, by open addressing
    for place in range(len(events)):
        slot = events[place]["movie"] * 2_654_435_761 % size
        while table[slot] >= 0 and events[table[slot]]["movie"] != events[place]["movie"]:
            slot = (slot + 1) % size
        if table[slot] < 0:
            table[slot] = place
        firsts[place] = table[slot]
    return _argsort(firsts)


@compiled()
def _by_time(events: Records, ordered: int) -> Records:
    """A copy, with the undated first. Ties stay as they are among the first `ordered` events."""
    times = np.empty(len(events))
    for place in range(len(events)):
        times[place] = -np.inf if np.isnan(events[place]["time"]) else events[place]["time"]
    order, first = _argsort(times), 0
    result = events[order]
    for last in range(len(order)):
        if last + 1 == len(order) or result[last + 1]["time"] != result[last]["time"]:
            if last > first and order[last] >= ordered:
                tied, keys = result[first : last + 1].copy(), np.empty(last + 1 - first)
                for place in range(len(tied)):
                    keys[place] = 10.0 * tied[place]["movie"] - _tie_rank(tied[place])
                for place, source in enumerate(_argsort(keys)):
                    result[first + place] = tied[source]
            first = last + 1
    return result


@compiled()
def _newest_first(events: Records) -> Offsets:
    """Each movie's events together. Of simultaneous ones, those that outrank the others lead."""
    order, first = _by_movie(events)[::-1].copy(), 0
    for last in range(len(order)):
        this, following = events[order[last]], events[order[min(last + 1, len(order) - 1)]]
        same = this["time"] == following["time"] or np.isnan(this["time"])
        if last + 1 == len(order) or this["movie"] != following["movie"] or not same:
            if last > first:
                tied, ranks = order[first : last + 1].copy(), np.empty(last + 1 - first)
                for place, source in enumerate(tied):
                    ranks[place] = _tie_rank(events[source])
                for place, source in enumerate(_argsort(ranks)):
                    order[first + place] = tied[source]
            first = last + 1
    return order


@compiled()
def _tie_rank(event: np.void) -> float:
    """The least leads: a removal, the harshest opinion, the furthest play, and then the rest."""
    kind, value = event["kind"], np.float64(event["value"])
    rising = 0.0 if np.isnan(value) else np.arcsinh(value) / 1000  # between -0.1 and 0.1
    if kind == Kind.REMOVE:
        return 0.0
    if kind == Kind.RATE or kind == Kind.LIKE or kind == Kind.DISLIKE:
        if np.isnan(event["time"]):
            return 1.0  # Only their order can tell undated opinions apart, so the last stands.
        return 2.0 + rising if kind == Kind.RATE else 1.0 if kind == Kind.DISLIKE else 3.0
    if kind == Kind.PLAY:
        return 5.0 - (np.arcsinh(FINISHED) / 1001 if np.isnan(value) else rising)
    return 6.0 - rising if kind == Kind.AMOUNT else 7.0 if kind == Kind.SAVE else 8.0


@compiled()
def _still_matter(events: Records) -> Mask:
    """An event stops mattering once later ones of its movie say all that it does."""
    kept, largest, movie = np.zeros(len(events), np.bool_), np.empty(AMOUNTS), -1
    settled = clicked = saved = False
    furthest, finishes, day, last_amount = -1.0, 0, 0.0, (0.0, 0.0)
    for place in _newest_first(events):
        event = events[place]
        kind, value = event["kind"], np.float64(event["value"])
        time = -np.inf if np.isnan(event["time"]) else event["time"]
        if event["movie"] != movie:
            movie, furthest, finishes, last_amount = event["movie"], -1.0, 0, (np.nan, np.nan)
            settled = clicked = saved = False
            largest[:] = -1
        if settled or kind == Kind.IMPRESSION:
            continue
        if kind == Kind.CLICK:
            kept[place], clicked = not clicked and furthest < SEEN, True
        elif kind == Kind.SAVE:
            kept[place], saved = not saved and furthest < SEEN, True
        elif kind == Kind.AMOUNT:
            least = largest.argmin()
            if value > largest[least] and (time, value) != last_amount:
                kept[place], largest[least], last_amount = True, value, (time, value)
        elif kind == Kind.PLAY and value < FINISHED:
            kept[place], furthest = value > furthest, max(value, furthest)
        elif kind == Kind.PLAY:
            if not finishes or (finishes < len(REPEATS) and np.floor(time / DAY) != day):
                kept[place], furthest, finishes, day = True, 1.0, finishes + 1, np.floor(time / DAY)
        else:  # An opinion, or a removal, outranks all that came before it.
            kept[place] = settled = True
    return kept


@compiled()
def summarize(
    starts: Offsets, events: Records, low: float, high: float
) -> tuple[Offsets, Rows, Floats, Floats, Codes, Times]:
    """The fields of `Ratings`, from what `combine` kept and the ends of the scale."""
    size, ends = len(events), np.zeros_like(starts)
    movies, evidence, times = np.empty(size, np.int32), np.empty(size, np.uint8), np.empty(size)
    values, stars = np.empty(size, np.float32), np.empty(size, np.float32)
    end = 0
    for user in range(len(starts) - 1):
        own = events[starts[user] : starts[user + 1]]
        own_values, own_stars, own_evidence = _per_movie(own, np.float32(low), np.float32(high))
        for place in range(len(own)):
            if own_stars[place]:
                movies[end], times[end] = own[place]["movie"], own[place]["time"]
                values[end], stars[end] = own_values[place], own_stars[place]
                evidence[end] = own_evidence[place]
                end += 1
        ends[user + 1] = end
    return ends, movies[:end], values[:end], stars[:end], evidence[:end], times[:end]


@compiled()
def _per_movie(events: Records, low: np.float32, high: np.float32) -> tuple[Floats, Floats, Codes]:
    """Each movie's rating, stars and evidence, at the place of its last event that counts."""
    size, order = len(events), _by_movie(events)
    values, stars = np.full(size, np.nan, np.float32), np.zeros(size, np.float32)
    evidence, logs, first = np.zeros(size, np.uint8), np.full(size, np.nan), 0
    amounts = np.empty(AMOUNTS)
    for last in range(size):
        if last + 1 == size or events[order[last + 1]]["movie"] != events[order[last]]["movie"]:
            place, value, star, basis, amount = _of_movie(
                events, order[first : last + 1], low, high, amounts
            )
            values[place], stars[place], evidence[place], first = value, star, basis, last + 1
            if amount:
                logs[place] = np.log(amount)
    # An amount has no unit, so it is large or small only beside the user's others.
    usual, count = 0.0, 0
    for place in order:
        if not np.isnan(logs[place]):
            usual, count = usual + logs[place], count + 1
    for place in order:
        if not np.isnan(logs[place]):
            lift = np.tanh(np.round((logs[place] - usual / count) / AMOUNT_SPREAD, 6))
            stars[place] = max(stars[place], np.float32(LIKED + lift))
    return values, stars, evidence


@compiled()
def _of_movie(
    events: Records, places: Offsets, low: np.float32, high: np.float32, amounts: Floats
) -> tuple[int, float, float, int, float]:
    """The place of the last event that counts, the rating, stars or 0, evidence, and amount.

    `amounts` is scratch space.
    """
    opinion, saved, clicked, played, measured = -1, -1, -1, -1, False
    furthest, finishes, amounts[:] = -1.0, 0, 0
    for place in places:
        kind, value = events[place]["kind"], events[place]["value"]
        if kind == Kind.SAVE:
            saved = place
        elif kind == Kind.CLICK:
            clicked = place
        elif kind == Kind.AMOUNT:
            amounts[amounts.argmin()] = max(amounts.min(), value)
            played, furthest = place, max(furthest, 0)
        elif kind == Kind.PLAY:
            played, measured = place, measured or not np.isnan(value)
            progress = 1.0 if np.isnan(value) else float(value)
            furthest, finishes = max(furthest, progress), finishes + int(progress >= FINISHED)
        elif kind != Kind.REMOVE:
            opinion = place

    if opinion >= 0:
        kind, value, last = events[opinion]["kind"], events[opinion]["value"], max(opinion, played)
        if kind != Kind.RATE:
            return last, np.nan, 5.0 if kind == Kind.LIKE else 1.0, Evidence.THUMBED.value, 0.0
        span, f = high - low, np.float32
        stars = f(1) + (value - low) * f(4) / span if span else LIKED
        return last, value, float(stars), Evidence.RATED.value, 0.0
    if furthest >= SEEN or amounts.any():
        stars = REPEATS[finishes - 1] if finishes else INDIFFERENT + furthest
        evidence = Evidence.PLAYED.value
        if not amounts.any() and furthest < 0.5:
            evidence = Evidence.STOPPED.value
        elif not amounts.any() and finishes == 1 and not measured:
            evidence = Evidence.WATCHED.value
        return played, np.nan, stars, evidence, float(amounts.sum())
    if saved >= 0:
        return saved, np.nan, SAVED, Evidence.SAVED.value, 0.0
    # A play that stopped at once says nothing, and is what came of any click before it.
    if clicked > played:
        return clicked, np.nan, CLICKED, Evidence.CLICKED.value, 0.0
    return places[0], np.nan, 0.0, 0, 0.0


@compiled()
def combine_one(held: Records, new: Records, in_order: bool) -> Records:
    """For one user. Making the offsets in Python would show in a live call."""
    return combine(np.array([0, len(held)]), held, np.array([0, len(new)]), new, in_order)[1]


@compiled()
def summarize_one(
    events: Records, low: float, high: float
) -> tuple[Rows, Floats, Floats, Codes, Times]:
    return summarize(np.array([0, len(events)]), events, low, high)[1:]
