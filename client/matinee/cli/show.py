"""Each RPC's response, printed for a person to read."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence

from matinee.cli import terminal
from matinee.v1 import recommender_pb2 as pb

_METRICS = {
    "ndcg": "NDCG@10",
    "recall": "Recall@10",
    "hit_rate": "Hit rate@10",
    "coverage": "Coverage",
    "rmse": "RMSE",
}
_DEEDS = {
    pb.EVENT_KIND_CLICK: "clicked",
    pb.EVENT_KIND_SAVE: "saved",
    pb.EVENT_KIND_PLAY: "watched",
    pb.EVENT_KIND_LIKE: "liked",
    pb.EVENT_KIND_DISLIKE: "disliked",
    pb.EVENT_KIND_REMOVE: "taken back",
}


def title(movie: pb.Movie) -> str:
    """With its year, which some data keeps out of the title."""
    if not movie.title:
        return f"movie {movie.movie_id}"
    if movie.year and f"({movie.year}" not in movie.title:
        return f"{movie.title} ({movie.year})"
    return movie.title


def movies(results: Sequence[pb.ScoredMovie]) -> None:
    if not results:
        terminal.line("No movies match.")
        return
    explained = any(result.reason for result in results)
    names = sorted({name for result in results for name in result.movie.attributes.fields})
    terminal.table(
        ["#", "Id", "Title", "Why" if explained else "Genres", *names, "Score"],
        (
            [
                str(rank),
                result.movie.movie_id,
                title(result.movie) + " [promoted]" * result.promoted,
                result.reason if explained else ", ".join(result.movie.genres),
                *(_attributes(result.movie).get(name, "") for name in names),
                f"{result.score:.3f}",
            ]
            for rank, result in enumerate(results, start=1)
        ),
        right={"#", "Id", "Score"},
    )


def details(response: pb.GetMoviesResponse) -> None:
    for movie in response.movies:
        terminal.line(f"{title(movie)}, id {movie.movie_id}")
        facts = {"Genres": ", ".join(movie.genres), "Licensed": _window(movie)}
        for name, value in (*facts.items(), *_attributes(movie).items()):
            if value:
                terminal.line(f"  {name}: {value}")


def catalog(movies: Iterable[pb.Movie]) -> None:
    """A line each, since a table of a large catalogue would take minutes to lay out."""
    for movie in movies:
        window = _window(movie)
        terminal.line(f"{movie.movie_id:>8}  {title(movie)}{f', licensed {window}' * bool(window)}")


def _attributes(movie: pb.Movie) -> dict[str, str]:
    return {
        name: f"{value.number_value:.15g}"
        if value.HasField("number_value")
        else value.string_value or ", ".join(each.string_value for each in value.list_value.values)
        for name, value in sorted(movie.attributes.fields.items())
    }


def _window(movie: pb.Movie) -> str:
    return " ".join(
        f"{end} {getattr(movie, f'available_{end}_time').ToDatetime():%Y-%m-%d %H:%M} UTC"
        for end in ("from", "until")
        if getattr(movie, f"available_{end}_time").ByteSize()
    )


def recommendations(response: pb.RecommendResponse) -> None:
    movies(response.results)
    if response.results and not response.personalized:
        terminal.note("Not personalized: this is what is popular, trending or new.")
    if response.arm:
        terminal.note(f"This user is in the experiment's {response.arm} arm.")
    if response.unknown_movie_ids:
        terminal.note(f"Skipped unknown movies: {', '.join(response.unknown_movie_ids)}")


def next_page(token: str) -> None:
    if token:
        terminal.note(f"For more, add --page-token={shlex.quote(token)}")


def users(results: Sequence[pb.ScoredUser], heading: str) -> None:
    if not results:
        terminal.line("No users.")
        return
    terminal.table(
        ["#", "User", heading],
        (
            [str(rank), result.user_id, f"{result.score:.3f}"]
            for rank, result in enumerate(results, start=1)
        ),
        right={"#", "User", heading},
    )


def favorite(response: pb.UserFavoriteResponse) -> None:
    movie = response.result.movie
    row = {"Id": movie.movie_id, "Title": title(movie), "Genres": ", ".join(movie.genres)}
    row |= _attributes(movie)
    if not response.watches_only:
        row["Predicted"] = f"{response.result.score:.2f}"
    row["Seen"] = "yes" if response.seen else "no"
    terminal.table(list(row), [list(row.values())], right={"Id", "Predicted"})


def predictions(response: pb.PredictRatingsResponse, asked: Sequence[pb.Movie]) -> None:
    terminal.table(
        ["Id", "Title", "Predicted"],
        (
            [movie.movie_id, title(movie), f"{rating:.2f}"]
            for movie, rating in zip(asked, response.ratings, strict=True)
        ),
        right={"Id", "Predicted"},
    )
    if response.unknown_user:
        terminal.note("The user is unknown, so these are a typical user's ratings.")
    if response.unknown_movie_ids:
        terminal.note(f"Unknown, so rated as typical: {', '.join(response.unknown_movie_ids)}")


def user(response: pb.GetUserResponse) -> None:
    profile = response.profile
    facts = [
        profile.gender,
        f"age {profile.age}" if profile.age else "",
        profile.occupation,
        f"likes {' and '.join(profile.genres)}" if profile.genres else "",
        f"{response.rating_count:,} rated or watched",
    ]
    terminal.line(f"User {response.user_id}: {', '.join(filter(None, facts))}")
    terminal.line()
    names = {each.movie_id: title(each) for each in (*response.movies, *response.unseen_movies)}
    for movie_id in response.withdrawn_movie_ids:
        names[movie_id] += " [withdrawn]"
    terminal.table(
        ["Id", "Title", "Event", "When (UTC)"],
        (
            [
                event.movie_id,
                names[event.movie_id],
                _deed(event),
                f"{event.time.ToDatetime():%Y-%m-%d %H:%M}" if event.HasField("time") else "",
            ]
            for event in response.events
        ),
        right={"Id"},
    )


def _deed(event: pb.Event) -> str:
    if event.HasField("rating"):
        return f"rated {event.rating:g}"
    if event.HasField("progress"):
        return f"played {event.progress:.0%}"
    if event.HasField("amount"):
        return f"played, amount {event.amount:g}"
    return _DEEDS.get(event.kind, "")


def model(response: pb.GetModelResponse) -> None:
    label, scale = "Ratings", f"from {response.min_rating:g} to {response.max_rating:g}"
    if response.watches_only:
        label, scale = "Interactions", "too few of them rated to predict ratings"
    facts = {
        "Version": response.model_version,
        "Built": f"{response.build_time.ToDatetime():%Y-%m-%d %H:%M} UTC",
        "Data": response.data_name,
        "Users": f"{response.user_count:,}",
        "Movies": f"{response.movie_count:,}",
        label: f"{response.rating_count:,}, {scale}",
        "Genres": ", ".join(response.genres) or "none",
    }
    if response.attributes:
        facts["Attributes"] = ", ".join(
            f"{each.name} ({each.type})" for each in response.attributes
        )
    if response.search_recalls:
        facts["Recall"] = ", ".join(
            f"{name} {value:.3f}" for name, value in sorted(response.search_recalls.items())
        )
    if response.pending_event_count:
        facts["Writes"] = f"{response.pending_event_count:,} since the build"
    for name, value in facts.items():
        terminal.line(f"{name:<{max(8, *map(len, facts))}} {value}")
    terminal.line()
    if response.simulated:
        terminal.line("These ratings are simulated: no metric here says anything of real viewers.")
        terminal.line()
    if response.quality:
        terminal.line("Quality on held-out data, with 95% intervals:")
        quality(response.quality)
    else:
        terminal.line("No quality metrics: there was too little data to hold any out.")


def quality(figures: Sequence[pb.Figure]) -> None:
    """A table for each protocol, with a row for each strategy and a column for each metric."""
    protocols: dict[str, list[pb.Figure]] = defaultdict(list)
    for figure in figures:
        protocols[figure.protocol].append(figure)
    for protocol, group in protocols.items():
        cells = {(figure.strategy, figure.metric): _estimate(figure) for figure in group}
        strategies = dict.fromkeys(figure.strategy for figure in group)
        metrics = dict.fromkeys(figure.metric for figure in group)
        unit = (
            "ratings"
            if "rmse" in metrics
            else "likes"
            if protocol.startswith("replay")
            else "users"
        )
        terminal.line()
        terminal.table(
            [
                f"{protocol} ({group[0].sample_size:,} {unit})",
                *(_METRICS.get(metric, metric) for metric in metrics),
            ],
            ([name, *(cells.get((name, metric), "") for metric in metrics)] for name in strategies),
        )


def _estimate(figure: pb.Figure) -> str:
    interval = f" ({figure.low:.3f}-{figure.high:.3f})" if figure.low < figure.high else ""
    return f"{figure.value:.3f}{interval}"
