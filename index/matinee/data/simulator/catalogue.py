"""Movies to simulate on: a bundled list of real films, or any number of invented ones."""

import csv
from importlib.resources import files

import numpy as np

from matinee.core.movies import Movies

_LAST_YEAR = 2021  # no film is newer than the first simulated session
_GENRE_SHARES = {
    "Drama": 26, "Comedy": 18, "Thriller": 9, "Romance": 8, "Action": 8, "Horror": 6, "Crime": 5,
    "Adventure": 4, "Sci-Fi": 4, "Children": 3, "Animation": 2, "Mystery": 2, "Fantasy": 2,
    "War": 1, "Western": 1, "Musical": 1,
}  # fmt: skip
_ADJECTIVES = (
    "Amber", "Bitter", "Broken", "Burning", "Crimson", "Distant", "Electric", "Endless", "Fallen",
    "Frozen", "Gentle", "Golden", "Hidden", "Hollow", "Iron", "Last", "Lonely", "Lucky", "Midnight",
    "Northern", "Paper", "Quiet", "Restless", "Savage", "Secret", "Silver", "Stolen", "Wild",
)  # fmt: skip
_NOUNS = (
    "Alibi", "Bridge", "Carnival", "Compass", "Crown", "Daughter", "Empire", "Frontier", "Garden",
    "Harbour", "Harvest", "Horizon", "Island", "Lantern", "Letter", "Machine", "Mirror", "Orchard",
    "Promise", "River", "Signal", "Stranger", "Summer", "Thief", "Voyage", "Waltz", "Witness",
)  # fmt: skip
_SYLLABLES = tuple(consonant + vowel for consonant in "bdklmnrstv" for vowel in "aeiou")


def famous_movies() -> Movies:
    """The bundled films. Related ones are listed side by side, which `simulate` relies on."""
    text = files("matinee.data.simulator").joinpath("films.csv").read_text(encoding="utf-8")
    films = list(csv.DictReader(text.splitlines()))
    return Movies(
        ids=numbered(len(films)),
        titles=[film["title"] for film in films],
        years=np.array([int(film["year"]) for film in films], dtype=np.int32),
        genres=[film["genres"].split("|") for film in films],
    )


def invented_movies(count: int, seed: int = 0) -> Movies:
    """Films such as "Silver Orchard of Kalomi (1997)": mostly recent, with one to three genres."""
    rng = np.random.default_rng(seed)
    years = (_LAST_YEAR - rng.exponential(20, count).astype(np.int32) % 100).astype(np.int32)
    adjectives = rng.integers(len(_ADJECTIVES), size=count).tolist()
    nouns = rng.integers(len(_NOUNS), size=count).tolist()
    places = ("".join(place).title() for place in rng.choice(_SYLLABLES, (count, 3)).tolist())
    names = list(_GENRE_SHARES)
    shares = np.array(list(_GENRE_SHARES.values()))
    draws = rng.choice(len(names), (count, 3), p=shares / shares.sum()).tolist()
    sizes = rng.integers(1, 4, count).tolist()
    return Movies(
        ids=numbered(count),
        titles=[
            f"{_ADJECTIVES[adjective]} {_NOUNS[noun]} of {place} ({year})"
            for adjective, noun, place, year in zip(
                adjectives, nouns, places, years.tolist(), strict=True
            )
        ],
        years=years,
        genres=[
            sorted({names[genre] for genre in drawn[:size]})
            for drawn, size in zip(draws, sizes, strict=True)
        ],
    )


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
