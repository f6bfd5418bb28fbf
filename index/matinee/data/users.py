"""The user table: gender, age and occupation."""

import numpy as np

from matinee.core.dataset import Users
from matinee.core.validation import MAX_AGE
from matinee.data.columns import USER_NAMES, Layout
from matinee.data.formats import Tabular
from matinee.data.grid import Grid, ShapeError, as_prose, is_missing
from matinee.data.numerals import parse_numbers
from matinee.data.options import Options
from matinee.data.tables import ReadReport, Table, locate, require

# MovieLens 1M numbers them from 0.
_OCCUPATIONS = (
    "other", "academic/educator", "artist", "clerical/admin", "college/grad student",
    "customer service", "doctor/health care", "executive/managerial", "farmer", "homemaker",
    "K-12 student", "lawyer", "programmer", "retired", "sales/marketing", "scientist",
    "self-employed", "technician/engineer", "tradesman/craftsman", "unemployed", "writer",
)  # fmt: skip


def read_users(file: Tabular, options: Options) -> tuple[Users, ReadReport]:
    grid, places = locate(file, Layout(USER_NAMES, _by_position), options)
    require(grid, places, "users.id")
    if len(places) == 1:
        require(grid, places, "gender", "age", "occupation")
    table = Table(grid, places, options)
    table.check_listing("users.id", "gender", "age", "occupation")

    # A range, such as 25-34 or 56+, counts as its start.
    text = table.text("age").str.replace(r"(\d) ?([-–] ?\d+|\+)$", r"\1", regex=True).str.lower()
    ages = parse_numbers(text.replace("under 18", "1"))  # MovieLens's code for that range
    unknown = is_missing(text) | (text == "unknown")
    table.refuse("age", np.isnan(ages) & ~unknown, "is not a number")
    rows = table.first_rows("users.id")
    ages = np.nan_to_num(ages[rows])
    if (impossible := (ages < 0) | (ages > MAX_AGE)).any():
        table.note(f"impossible ages, left unknown: {impossible.sum():,}")

    genders, jobs = (as_prose(table.text(role).iloc[rows]) for role in ("gender", "occupation"))
    genders, jobs = (text.mask(is_missing(text) & (text != "none"), "") for text in (genders, jobs))
    coded = {str(code): name for code, name in enumerate(_OCCUPATIONS)}
    if grid.separator == "::" and jobs.isin(coded).all():
        jobs = jobs.map(coded)
        table.describe("occupation", "MovieLens codes")
    users = Users(
        ids=table.text("users.id").iloc[rows].tolist(),
        genders=genders.tolist(),
        ages=np.where(impossible, 0, ages).astype(np.int32),
        occupations=jobs.tolist(),
        genres=[()] * len(rows),
    )
    return users, table.report()


def _by_position(grid: Grid) -> dict[str, int]:
    """MovieLens 1M has the gender before the age, and 100K after it."""
    for gender, age in ((1, 2), (2, 1)) if grid.width > 2 else ():
        if grid.looks_like(gender, r"(?i)[mf]|(fe)?male") and grid.looks_like(age, r"\d{1,3}"):
            places = {"users.id": 0, "gender": gender, "age": age}
            return places | ({"occupation": 3} if grid.width > 3 else {})
    raise ShapeError(
        f"{grid.source}: has no header, and is not id, gender, age and occupation; "
        "name its columns, as in --columns users.id=1,age=2"
    )
