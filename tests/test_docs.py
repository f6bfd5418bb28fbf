"""Every example in the README and docs/ runs as written, in order, against the demo data."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from matinee.data.simulator import play_log
from servers import Server, eventually
from services import free_ports, program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|js)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Installs and benchmarks have tests of their own or none; containers need an engine.
UNRUN = ("make ", "source ", "pip ", "docker ", "kubectl ")
TABLES = 'import pandas as pd; ratings = pd.read_csv("views.csv"); movies = None\n'


def slug(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (linked := page.parent / path if path else page).exists()
        if anchor:
            assert anchor in map(slug, re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE))


def lay_out(folder, dataset, users):
    """The files that the examples name."""
    ratings, movies = dataset.ratings, dataset.movies
    table = pd.DataFrame(
        {
            "user": pd.Series(dataset.users.ids)[ratings.users].to_numpy(),
            "movie": pd.Series(movies.ids)[ratings.movies].to_numpy(),
            "rating": ratings.values,
            "time": ratings.times.astype(int),
        }
    )
    table = table[table["user"].isin(users)]
    genres = ["|".join(each) for each in movies.genres]
    titles = pd.DataFrame({"movie": movies.ids, "title": movies.titles, "genres": genres})
    (folder / "ml-1m").mkdir()  # A path wins over a name, so nothing is downloaded.
    table.to_csv(folder / "ml-1m/ratings.csv", index=False)
    titles.to_csv(folder / "ml-1m/movies.csv", index=False)
    table.to_parquet(folder / "ratings.parquet")
    table.iloc[:, [1, 0, 2, 3]].to_csv(folder / "amazon.csv", index=False, header=False)
    table.rename(columns={"user": "who"}).to_csv(folder / "views.csv", index=False)
    titles.set_axis(["ref", "label", "genres"], axis=1).to_excel(folder / "list.xlsx", index=False)
    log = play_log(dataset)
    log[log["user_id"].isin(users[:150])].to_csv(folder / "plays.csv", index=False)
    certificates = ["G" if "Animation" in each else "R" for each in movies.genres]
    titles.assign(certificate=certificates).to_csv(folder / "catalogue.csv", index=False)
    (folder / "protos").symlink_to(ROOT / "protos")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        each
        for each in PAGES
        if each.stem not in ("architecture", "models", "quality", "speed", "store")
    ],
    ids=lambda page: page.name,
)
def test_examples(page, store, dataset, tmp_path, request):
    text, (port, http) = page.read_text(), free_ports(2)
    swaps = {"50051": str(port), "8080": str(http), "0.0.0.0": "127.0.0.1"}
    if "s3://films/store" in text:
        swaps["s3://films/store"] = f"{request.getfixturevalue('bucket')}/docs"
        swaps["postgresql://matinee@db/matinee"] = request.getfixturevalue("postgres").database()
    text = re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], text)
    # The examples on data build so often that they get only a few users.
    lay_out(tmp_path, dataset, dataset.users.ids[: 60 if page.stem == "data" else None])
    from_nothing = page.stem in ("data", "guide")
    own = shutil.copytree(store.root, tmp_path / ("unused" if from_nothing else "matinee-store"))
    env = os.environ | {"MATINEE_TARGET": f"127.0.0.1:{port}"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def start(line, stack):
        """A command that stays up."""
        log = tmp_path / f"{line.split()[1]}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                ["bash", "-c", f"exec {line}"], cwd=tmp_path, env=env, stderr=file
            )
        stack.enter_context(process)
        stack.callback(process.terminate)
        eventually(
            lambda: re.search("Serving on|Nothing has happened|Training|Error", log.read_text())
        )
        assert process.poll() is None, log.read_text()

    with ExitStack() as serving, ExitStack() as others:
        serving.enter_context(Server(own, "--port", port))
        python = TABLES
        for language, code in BLOCK.findall(text):
            if language == "python":
                run(sys.executable, "-c", python := python + code)
            elif language == "js":
                (tmp_path / code.split()[1]).write_text(code)
            else:
                for line in filter(None, re.sub(r"\\\n|\s+#.*", "", code).splitlines()):
                    if line.startswith("matinee serve"):
                        serving.close()
                        start(f"{line.rstrip('&')} --port {port}", serving)
                    elif line.endswith("&"):
                        start(line.rstrip("&"), others)
                    elif line.startswith("export "):
                        variables = run("bash", "-c", f"{line}; env -0").split("\0")[:-1]
                        env |= dict(each.split("=", 1) for each in variables)
                    elif not line.startswith(UNRUN):
                        if not line.startswith("matinee"):
                            program(line.split()[0])
                        output = run("bash", "-c", line)
                        if line.startswith("node "):
                            assert len(set(output.splitlines()) & set(dataset.movies.titles)) >= 5
