import numpy as np
import pytest

from matinee.core import titles
from matinee.core.number_words import with_digits
from matinee.core.title_index import TitleIndex
from matinee.core.title_search import BLOCK, TitleSearch

TITLES = [
    "Lion King, The (1994)",
    "The Lion King (2019)",
    "Seven (a.k.a. Se7en) (1995)",
    "Misérables, Les (1995)",
    "Toy Story (1995)",
    "Toy Story 2 (1999)",
    "Schindler's List (1993)",
    "1917 (2019)",
    "(500) Days of Summer (2009)",
    "$ (1971)",
    "Godfather, The (1972)",
    "Godfather: Part II, The (1974)",
    "Playing God (1997)",
    "Star Trek III: The Search for Spock (1984)",
    "Star Trek: First Contact (1996)",
    "Star Wars (1977)",
    "12 Angry Men (1957)",
    "Twelve Monkeys (1995)",
    "B. Monkey (1998)",
    "M*A*S*H (1970)",
    "Mask, The (1994)",
    "E.T. the Extra-Terrestrial (1982)",
    "Jurassic Park (1993)",
    "Dr. Strangelove or: How I Learned to Stop Worrying and Love the Bomb (1963)",
    "GoodFellas (1990)",
    "Friday the 13th (1980)",
    "Alien³ (1992)",
    "Nine (2009)",
    "9 (2009)",
    "X-Men (2000)",
    "霸王别姬",
    "दाल (2001)",
    "ゴジラ (1954)",
    "Le Cœur des hommes (2003)",
    "Ziemia Łódzka (1975)",
    "Kış Uykusu (2014)",
    "Æon Flux (2005)",
    "وَجْدَة (2012)",
    "Ёлки (2010)",
    "Avventura, L' (1960)",
    "Fantastic Four (2005)",
    "Fantastic 4: Rise of the Silver Surfer (2007)",
    "Banlieue 13 - Ultimatum (2009)",
    "Wonder Woman 1984 (2020)",
    "Solaris (1968) (TV)",
    "❤️",
    "The Office (US) (2005)",
    "Brazil (Director's Cut) (1985)",
    "Rocky (1976)",
    "Rocky II (1979)",
    "Insomnia (2002)",
    "Sleepless (Insomnia) (2001)",
]


def dated(names):
    return [(title, titles.year(title)) for title in names]


SEARCH = TitleSearch((TitleIndex.of(dated(TITLES)),))


def found(query, withdrawn=(), search=SEARCH, names=TITLES):
    allowed = np.array([title not in withdrawn for title in names])
    scores = search.scores(query, slice(None), allowed)
    return {names[row]: scores.item(row) for row in np.flatnonzero(scores)}


def whole(query, **options):
    return [title for title, score in found(query, **options).items() if score == 100]


@pytest.mark.parametrize("title", TITLES)
def test_a_title_names_itself_alone(title):
    assert whole(title) == [title]


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("LION KING 1994", "Lion King, The (1994)"),
        ("se7en", "Seven (a.k.a. Se7en) (1995)"),
        ("les miserables", "Misérables, Les (1995)"),
        ("toy story", "Toy Story (1995)"),
        ("toy story two", "Toy Story 2 (1999)"),
        ("schindlers list", "Schindler's List (1993)"),
        ("1917", "1917 (2019)"),
        ("five hundred days of summer", "(500) Days of Summer (2009)"),
        ("godfather 2", "Godfather: Part II, The (1974)"),
        ("star trek 3", "Star Trek III: The Search for Spock (1984)"),
        ("twelve angry men", "12 Angry Men (1957)"),
        ("12 monkeys", "Twelve Monkeys (1995)"),
        ("mash", "M*A*S*H (1970)"),
        ("friday the thirteenth", "Friday the 13th (1980)"),
        ("alien 3", "Alien³ (1992)"),
        ("alien3", "Alien³ (1992)"),
        ("rocky2", "Rocky II (1979)"),
        ("the office", "The Office (US) (2005)"),
        ("office us", "The Office (US) (2005)"),
        ("insomnia", "Insomnia (2002)"),
        ("l'avventura", "Avventura, L' (1960)"),
        ("fantastic 4", "Fantastic Four (2005)"),
        ("xmen", "X-Men (2000)"),
        ("nine", "Nine (2009)"),
        ("9", "9 (2009)"),
        ("le coeur des hommes", "Le Cœur des hommes (2003)"),
        ("ziemia lodzka", "Ziemia Łódzka (1975)"),
        ("KIS UYKUSU", "Kış Uykusu (2014)"),
        ("aeon flux", "Æon Flux (2005)"),
        ("وجدة", "وَجْدَة (2012)"),
        ("елки", "Ёлки (2010)"),
    ],
)
def test_whole_titles(query, title):
    assert whole(query) == [title]


def test_what_a_write_must_not_take_for_a_whole_title():
    assert whole("nine", withdrawn=["Nine (2009)"]) == []
    assert whole("7") == []  # It may be the id of a movie that is withdrawn.
    assert whole("fantastic 4", withdrawn=["Fantastic Four (2005)"]) == []
    for query in ("star trek", "banlieue 13", "wonder woman (1984)", "part 7", "vii", "tv", "✌️"):
        assert whole(query) == []
    assert whole("insomnia", withdrawn=["Insomnia (2002)"]) == []
    assert whole("us") == whole("director's cut") == []
    assert found("दिल") == found("コシラ") == found("10 men") == {}


def test_scores_of_true_matches():
    assert found("toy story") == {"Toy Story (1995)": 100, "Toy Story 2 (1999)": 90}
    assert found("story to") == {"Toy Story (1995)": 50, "Toy Story 2 (1999)": 50}
    assert found("et") == {"E.T. the Extra-Terrestrial (1982)": 90}
    assert found("the god") == dict(zip(TITLES[10:13], (80, 80, 70), strict=True))
    assert found("别姬") == found("王") == {"霸王别姬": 70}
    assert list(found("12 monkeys")) == ["Twelve Monkeys (1995)"]
    assert found("zzz") == found("?!") == found("(1850)") == {}


@pytest.mark.parametrize(
    ("query", "start"),
    [
        ("shindlers list", "Schindler"),
        ("jurasic", "Jurassic"),
        ("urassic prak", "Jurassic"),
        ("dr stranglove", "Dr. Strangelove"),
        ("godfahter two", "Godfather: Part II"),
        ("teh mask", "Mask"),
        ("starwars", "Star Wars"),
        ("toy story 1996", "Toy Story (1995)"),
        ("godfather two (1975)", "Godfather: Part II"),
        ("good fellas", "GoodFellas"),
    ],
)
def test_near_spellings(query, start):
    scores = found(query)
    assert max(scores, key=scores.get).startswith(start)
    assert max(scores.values()) < 50


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("one hundred and one dalmatians", "101 dalmatians"),
        ("twenty thousand leagues", "20000 leagues"),
        ("two thousand and one", "2001"),
        ("one two three", "1 2 3"),
        ("twenty one and over", "21 and over"),
        ("hundred and other stories", "100 and other stories"),
        ("i mix part xiv", "i mix 14"),
        ("the third part", "the 3rd part"),
    ],
)
def test_numbers(words, digits):
    assert with_digits(tuple(words.split())) == tuple(digits.split())


def test_added_titles_are_found_as_built_ones_are():
    fillers = [f"Filler {number}" for number in range(BLOCK)]
    names = [*TITLES[:10], *fillers, *TITLES[10:]]
    search = TitleSearch((TitleIndex.of(dated(names[:5])),))
    for first in range(5, len(names), 15):
        search = search.extended(dated(names[first : first + 15]))
    assert (len(search.blocks), bool(search.pending)) == (2, True)
    for query in ("toy story", "godfather 2", "jurasic", "starwars", "елки"):
        assert found(query, search=search, names=names) == found(query) != {}
