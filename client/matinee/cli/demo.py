"""`matinee demo`: build, serve and call, with nothing to set up and nothing left behind."""

import shlex
import signal
import sys
from multiprocessing.connection import wait
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from matinee.cli import operate, show, terminal
from matinee.cli.progress import stage
from matinee.client import Client

SIMULATED_EPOCHS = 6


def demo(
    data: Annotated[
        str | None,
        Argument(metavar="[DATA]", help="As for build. The default is simulated data."),
    ] = None,
    serve: Annotated[bool, Option("--serve", help="Stay up, with the explorer.")] = False,
) -> None:
    """Build a small model, serve it, and show what each call answers."""
    from matinee.build.publish import build
    from matinee.core.settings import Settings
    from matinee.data.simulator import showcase
    from matinee.server.listener import listening
    from matinee.server.options import Options, Ports
    from matinee.server.workers import stop_signal
    from matinee.store.store import Store

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the store is removed
    dataset = operate.read(data).dataset if data else showcase()
    with TemporaryDirectory(prefix="matinee-") as folder:
        store = Store(folder)
        build(dataset, store, Settings(epochs=None if data else SIMULATED_EPOCHS), stage)
        with (
            listening(store, Options(ports=Ports(http=0 if serve else None))) as server,
            Client(server.address(server.ports.grpc), tls=False) as client,
        ):
            user = dataset.users.ids[int(dataset.ratings.users[0])]
            _tour(client, user)
            if serve:
                with stop_signal() as stop:
                    terminal.note(f"Serving on {client.target}")
                    terminal.note(
                        f"Try: matinee recommend {shlex.quote(user)} --target {client.target}"
                    )
                    terminal.note(f"Explore it at {server.url}")
                    wait([stop])


def _tour(client: Client, user: str) -> None:
    model = client.get_model()

    def heading(rpc: str, about: str) -> None:
        terminal.line()
        terminal.line(f"== {rpc}: {about}{' (simulated ratings)' * model.simulated}")

    heading("GetModel", "what was built")
    show.model(model)
    heading("GetUser", f"the latest films of user {user}")
    show.user(client.get_user(user, 5))
    heading("Recommend", f"for user {user}, with reasons")
    show.recommendations(client.recommend(user, 5, explain=True))
    heading("UserFavorite", f"what user {user} would like best")
    show.favorite(client.user_favorite(user))
    heading("SimilarUsers", f"like user {user}")
    show.users(client.similar_users(user, 3).results, "Similarity")

    popular = [result.movie for result in client.recommend(count=3, strategy="popular").results]
    found = client.search_movies("toy story", 3).results
    movie = found[0].movie if found else popular[0]
    heading("SearchMovies", '"toy story"')
    show.movies(found)
    heading("SimilarItems", f"like {show.title(movie)}")
    show.movies(client.similar_items(movie.movie_id, 5).results)
    heading("Recommend", f"for a newcomer who has just loved {show.title(movie)}")
    show.recommendations(
        client.recommend(
            count=5,
            history={movie.movie_id: None if model.watches_only else model.max_rating},
            explain=True,
        )
    )
    if not model.watches_only:
        heading("PredictRatings", f"user {user} on the most popular movies")
        asked = [each.movie_id for each in popular]
        show.predictions(client.predict_ratings(user, asked), popular)
