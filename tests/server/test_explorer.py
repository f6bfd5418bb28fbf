"""The explorer, in a real browser."""

import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from matinee.build.publish import build
from matinee.client import Client
from matinee.core.experiment import Experiment
from matinee.core.settings import Settings
from matinee.store.store import Store
from servers import Server, eventually
from services import program
from tables import dataset_of, find, small_rows

KEY = "0123456789abcdef"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails on a script's error, a breach of the content policy, or a request to elsewhere."""
    with browser.new_context() as context:
        page, faults, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        yield page
    assert (faults, len(hosts)) == ([], 1)


def names(response):
    return [re.sub(r" \(\d{4}\)$", "", result.movie.title) for result in response.results]


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def test_finding_a_films_neighbours_by_keyboard(page, server, client):
    page.goto(server.url)
    expect(page.locator("#alike li")).to_have_count(10)
    for _ in range(6):
        page.keyboard.press("Tab")
    page.keyboard.type("the shining")
    expect(page.locator(".found a")).to_have_text(["The Shining"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    alike = client.similar_items(find(client, "the shining"))
    expect(page.locator("#alike li a")).to_have_text(names(alike))
    expect(page.locator(".found a")).to_be_focused()
    page.get_by_label("Search for a film").fill("qqqq")
    expect(page.get_by_text("No film matches “qqqq”.")).to_be_visible()


def test_a_users_lists_follow_the_filters(page, server, client):
    page.goto(f"{server.url}#users")
    page.get_by_label("User id").fill("7")
    page.keyboard.press("Enter")
    latest = client.get_user(7).movies[0].title
    expect(page.locator("#history li a").first).to_have_text(latest.rpartition(" (")[0])
    for title in ("Default", "Neural", "User-CF", "Popular", "Trending"):
        expected = client.recommend(7, strategy=title, explain=True)
        expect(card(page, title).locator("li a")).to_have_text(names(expected))
        reasons = [re.sub(r" \(\d{4}\) (\d)$", r" ★\1", each.reason) for each in expected.results]
        expect(card(page, title).locator(".reason")).to_have_text(reasons)
    page.get_by_label("Genre").select_option("Drama")
    page.get_by_label("From year").fill("1990")
    page.get_by_label("Diversity").press("End")
    expected = client.recommend(7, genres="Drama", min_year=1990, diversity=1)
    expect(card(page, "Default").locator("li a")).to_have_text(names(expected))
    page.get_by_label("To year").fill("1980")
    expect(page.get_by_role("alert")).to_contain_text("1990 is after")
    page.get_by_label("From year").fill("")
    page.get_by_label("To year").fill("1800")
    expect(page.get_by_text("No unseen film passes")).to_have_count(5)
    page.goto(f"{server.url}#users?user=nobody")
    expect(page.get_by_role("alert")).to_have_text("Unknown user 'nobody'.")


def test_a_visitor_rates_by_keyboard_and_nothing_is_stored(page, server, client):
    page.goto(f"{server.url}#visitor")
    yours = page.locator("#yours li a")
    expect(yours).to_have_text(names(client.recommend()))
    page.get_by_label("Search for a film").fill("the shining")
    expect(page.locator(".found li")).to_have_count(1)
    for key in ("Tab", "Tab", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(yours).to_have_text(names(client.recommend(history={find(client, "the shining"): 4})))
    expect(page.locator(".found [aria-pressed=true]")).to_be_focused()
    assert client.get_model().pending_event_count == 0
    page.get_by_role("button", name="Clear").click()
    expect(yours).to_have_text(names(client.recommend()))


def test_the_model_page_plots_what_the_build_recorded(page, server, client):
    page.goto(f"{server.url}#model")
    model = client.get_model()
    expect(page.locator("dl")).to_contain_text(model.model_version)
    expect(card(page, "Training").locator("circle")).to_have_count(2 * len(model.training))
    page.get_by_label("Measure").select_option("hit_rate")
    figures = [f for f in model.quality if (f.protocol, f.metric) == ("next", "hit_rate")]
    plot = card(page, "The next film of a session")
    expect(plot).to_contain_text("Hit rate@10")
    ends = [
        [line.get_attribute(end) for end in ("x1", "x2")]
        for line in plot.locator(".mark line").all()
    ]
    top = float(plot.locator(".tick").last.text_content())
    drawn = [float(end.rstrip("%")) / 100 * top for pair in ends for end in pair]
    assert drawn == pytest.approx([end for f in figures for end in (f.low, f.high)], abs=1e-6)
    expect(card(page, "Catalogue coverage").first.locator("rect")).to_have_count(len(figures))


@pytest.mark.parametrize("name", ["films", "users", "visitor", "model"])
def test_a_phone_needs_no_sideways_scrolling(page, server, name):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{server.url}#{name}")
    expect(page.locator("main li").first).to_be_attached()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_phone_keeps_its_place(page, server):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{server.url}#visitor")
    star = page.locator(".found li").nth(8).get_by_label("5 of 5")
    star.click()
    expect(star).to_have_attribute("aria-pressed", "true")
    expect(star).to_be_in_viewport()
    page.get_by_role("link", name="Users").click()
    film = card(page, "Popular").locator("a").first
    film.scroll_into_view_if_needed()
    eventually(lambda: page.evaluate("history.state?.top > 1000"))
    film.click()
    expect(page.locator("#alike h2")).to_be_in_viewport()
    page.go_back()
    expect(film).to_be_in_viewport()


@pytest.mark.slow
def test_data_with_no_ratings_is_offered_no_stars(page, tmp_path):
    rows = [(user, movie, None, time) for user, movie, _, time in small_rows()]
    build(dataset_of(rows), Store(tmp_path), Settings(epochs=1))
    with Server(tmp_path, "--http-port", 0) as server:
        page.goto(f"{server.url}#visitor")
        page.get_by_label("Watched").first.click()
        expect(page.get_by_role("heading", name="For you")).to_be_visible()
        expect(page.locator("#yours ol")).not_to_contain_text(re.compile("rate|liked"))


def test_keys_markup_too_little_data_and_a_lost_server(page, small):
    title = "<b>x</b><img src=x onerror=alert(1)>"
    with Server(small, "--http-port", 0, env=os.environ | {"MATINEE_WRITE_KEYS": KEY}) as server:
        with Client(server.target, key=KEY) as client:
            client.update_movies({"movie_id": "a&b#c", "title": title, "genres": ["<i>g</i>"]})
            client.record_feedback("<u>u</u>", {"a&b#c": 5})
        page.goto(server.url)
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That key is not known.")
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Search for a film").fill("onerror")
        page.get_by_role("link", name=title).click()
        expect(page.locator("#alike bdi")).to_have_text(title)
        page.goto(f"{server.url}#users?user=<u>u</u>")
        expect(page.locator("#history li a")).to_have_text([title])
        expect(page.locator("#lists .card")).to_have_count(5)
        expect(page.locator("main :is(b, i, u, img)")).to_have_count(0)
        page.get_by_role("link", name="Model").click()
        expect(page.get_by_text("too little data")).to_be_visible()
    page.get_by_role("link", name="Films").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")


def test_an_experiment_is_shown_and_browsing_enrols_nobody(page, small):
    with Server(small, "--http-port", 0) as server, Client(server.target) as client:
        page.goto(f"{server.url}#experiment")
        expect(page.locator(".empty")).to_contain_text("No experiment")
        small.start_experiment(Experiment("trial", 0.5, strategy="popular"))
        eventually(lambda: client.recommend("0").arm)
        arms = [each.arm for each in client.batch_recommend(range(200)).responses]
        played = [user for user, arm in enumerate(arms) if arm == "treatment"]
        client.record_events({"user_id": user, "movie_id": "m0", "kind": "play"} for user in played)
        page.goto(f"{server.url}#users")
        expect(page.locator("#lists li").first).to_be_visible()
        page.get_by_role("link", name="Experiment").click()
        expect(page.get_by_role("heading", name="The treatment wins")).to_be_visible()
        users = [str(arms.count(arm)) for arm in ("control", "treatment")]
        expect(page.locator("tr").nth(1).locator("td")).to_have_text([*users, "", ""])
        expect(page.locator("tr").nth(2)).to_contain_text("0.0%100.0%+100.0 pp")
