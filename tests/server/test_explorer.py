"""The explorer, in a real browser."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from matinee.build.publish import build
from matinee.client import Client
from matinee.core.experiment import Experiment
from matinee.core.settings import Settings
from matinee.data.simulator import showcase
from matinee.store.store import Store
from servers import Server, eventually
from services import program
from tables import dataset_of, find, ids, small_rows

KEY = "0123456789abcdef"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PHONE = {"width": 340, "height": 700}
CALLS = "**/matinee.v1.Recommender/*"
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


@pytest.fixture(scope="module")
def keyed(store, tmp_path_factory):
    """A server that needs a key, and may be written to. Its films have the demo's attributes."""
    root = shutil.copytree(store.root, tmp_path_factory.mktemp("keyed") / "store")
    env = os.environ | {"MATINEE_WRITE_KEYS": KEY}
    with (
        Server(root, "--http-port", 0, env=env) as server,
        Client(server.target, key=KEY) as client,
    ):
        client.update_movies(
            {"movie_id": id_, "title": title, "genres": genres, "attributes": attributes}
            for id_, title, _, genres, attributes, _ in showcase().movies
        )
        yield server.url, client


@pytest.fixture
def writer(keyed):
    return keyed[1]


@pytest.fixture
def unlocked(page, keyed):
    """Opens a view of the keyed server."""

    def open_view(view):
        page.goto(keyed[0] + view)
        unlock(page, KEY)
        expect(page.get_by_role("dialog")).to_be_hidden()

    return open_view


def unlock(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def settled(page):
    """Once nothing is loading: the page's text, and the values of its controls."""
    page.wait_for_selector("h1", state="attached")
    page.evaluate(
        """async () => {
          do await new Promise(requestAnimationFrame);
          while (document.querySelector("[aria-busy=true]"));
        }"""
    )
    values = page.locator("main :is(input, select)").evaluate_all("all => all.map(e => e.value)")
    return page.locator("main").inner_text(), values


def names(response):
    return [re.sub(r" \(\d{4}\)$", "", result.movie.title) for result in response.results]


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def test_finding_a_films_neighbours_by_keyboard(page, server, client):
    page.goto(server.url)
    expect(page.locator("#film li")).to_have_count(10)
    for _ in range(6):
        page.keyboard.press("Tab")
    page.keyboard.type("the shining")
    expect(page.locator(".found a")).to_have_text(["The Shining"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    alike = client.similar_items(find(client, "the shining"))
    expect(page.locator("#film li a")).to_have_text(names(alike))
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
    expect(page.locator(".amount")).to_have_text("1")
    for details in page.locator("#lists .details").all_inner_texts():
        assert re.fullmatch(r"\d{4} · .*Drama.*", details)
    expect(card(page, "Default").locator(".id")).to_have_text([f"#{id_}" for id_ in ids(expected)])
    page.get_by_label("To year").fill("70")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("To year must have four digits")
    expect(page.locator("#lists")).to_have_count(0)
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
    page.get_by_role("button", name="Clear").press("Enter")
    expect(yours).to_have_text(names(client.recommend()))
    expect(page.locator("#own")).to_be_focused()


def test_ratings_outlast_a_reload_and_keep_the_focus_as_they_come_and_go(page, server, client):
    page.goto(f"{server.url}#visitor")
    own, star = page.locator("#own li a"), page.locator("#yours li").first.get_by_label("5 of 5")
    first = client.recommend(count=1)
    history = {first.results[0].movie.movie_id: 5}
    second = client.recommend(count=1, history=history)
    place = star.bounding_box()
    page.mouse.click(place["x"] + 9, place["y"] + 9)
    expect(page.locator("#yours li a").first).to_have_text(names(second))
    assert star.bounding_box() == pytest.approx(place, abs=8)
    page.mouse.down(click_count=2)  # A double click's second half, now over another film.
    page.mouse.up(click_count=2)
    settled(page)
    expect(own).to_have_text(names(first))
    expect(star).to_be_focused()
    page.keyboard.down("Enter")
    settled(page)
    page.keyboard.down("Enter")  # held down
    page.keyboard.up("Enter")
    page.reload()
    expect(own).to_have_text(names(second) + names(first))
    expect(page.locator("#own")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name=f"Remove {names(second)[0]}").press("Enter")
    expect(own).to_have_text(names(first))
    expect(page.get_by_role("button", name="Remove")).to_be_focused()


def test_a_list_that_was_never_shown_does_not_move_the_dots(page, server, client):
    page.goto(f"{server.url}#visitor")
    settled(page)
    shown, held = ids(client.recommend()), []
    film = find(client, "the shining")

    def hold(route):
        held.append(route)

    page.route("**/Recommend", hold)
    for stars in (4, 5):
        with page.expect_request("**/Recommend"):
            page.evaluate("view => location.hash = view", f"visitor?rated={film}:{stars}")
    page.evaluate("new Promise(requestAnimationFrame)")
    for route in held:
        with page.expect_request_finished(lambda request: request.url.endswith("/Recommend")):
            route.continue_()
    settled(page)
    arrived = [f"#{id_}" for id_ in ids(client.recommend(history={film: 5})) if id_ not in shown]
    assert arrived
    expect(page.locator(".arrived .id")).to_have_text(arrived)


def test_a_title_that_recurs_in_its_reason_is_not_taken_for_a_rating(page, server):
    cases = [
        ("Selena", "starring Selena Gomez, like Selena", "starring Selena Gomez, like Selena"),
        ("Apollo 13", "because you watched Apollo 13", "because you watched Apollo 13"),
        ("5", "because you rated 5 5", "because you rated 5 ★5"),
        ("Fly, The", "because you rated Fly, The 4.5", "because you rated The Fly ★4.5"),
    ]

    def change(route):
        reply = route.fetch().json()
        reply["results"] = [
            each | {"reason": reason, "reason_movies": [each["movie"] | {"title": title}]}
            for each, (title, reason, _) in zip(reply["results"], cases, strict=False)
        ]
        route.fulfill(json=reply)

    page.route("**/Recommend", change)
    page.goto(f"{server.url}#visitor")
    expect(page.locator("#yours .reason")).to_have_text([shown for *_, shown in cases])


def test_the_address_alone_restores_each_view(page, server):
    def typed(label, text):
        page.get_by_label(label).fill(text)
        page.get_by_label(label).blur()

    steps = [
        lambda: page.goto(f"{server.url}#users"),
        lambda: page.get_by_label("Genre").select_option("Comedy"),
        lambda: typed("From year", "1990"),
        lambda: typed("Diversity", "1"),
        lambda: page.get_by_role("link", name="Home page").click(),
        page.locator("#home a").first.click,
        lambda: typed("Search for a film", "star & ?"),
        lambda: page.get_by_role("link", name="Model").click(),
        lambda: page.get_by_label("Measure").select_option("recall"),
    ]
    views = []
    for step in steps:
        step()
        view = settled(page)
        views.append((page.url, view))
    assert len({url for url, _ in views}) == len(steps)
    for url, view in reversed(views[:-1]):
        page.go_back()
        assert (page.url, settled(page)) == (url, view)
    page.go_forward()
    assert settled(page) == views[1][1]
    for url, view in (views[4], views[6], views[8]):
        page.goto(url)
        page.reload()
        assert settled(page) == view


def test_a_bad_address_is_explained(page, server):
    for view, words in {
        "users?diversity=7": "Diversity must be from 0 to 1.",
        "users?genre=Nope": "'Nope'",
        "users?min.year=soon": "must be a number, and not “soon”",
        "users?any_of.colour=red": "'colour'",
        "films?movie=nothing": "'nothing'",
        "model?metric=luck": "There is no measure “luck”.",
    }.items():
        page.goto(f"{server.url}#{view}")
        expect(page.get_by_role("alert")).to_contain_text(words)
    page.goto(f"{server.url}#visitor?rated=nothing:5&rated=junk")
    expect(page.locator("#own .words")).to_have_text(["Film nothing is not available"])


def test_near_spellings_are_set_apart(page, server):
    page.goto(f"{server.url}#films?q=the shinning")
    expect(page.locator(".found h3")).to_have_text(["Did you mean"])
    expect(page.locator(".found a").first).to_have_text("The Shining")
    page.get_by_label("Search for a film").fill("the shining")
    expect(page.locator(".found h3").first).to_have_text("Matches")


def test_the_whole_history_can_be_reached_and_a_reason_leads_into_it(page, server, client, dataset):
    user = dataset.users.ids[dataset.ratings.lengths.argmax()]
    seen = [movie.movie_id for movie in client.get_user(user, 1000).movies]
    results = client.recommend(user, explain=True).results
    cited = [seen.index(each.reason_movies[0].movie_id) for each in results if each.reason_movies]
    assert max(cited) >= 25
    page.goto(f"{server.url}#users?user={user}")
    rows = page.locator("#history li")
    expect(rows).to_have_count(25)
    card(page, "Default").locator("button.reason").nth(cited.index(max(cited))).click()
    expect(rows.nth(max(cited))).to_be_focused()
    expect(rows.nth(max(cited))).to_be_in_viewport()
    page.go_back()
    expect(rows).to_have_count(25)
    page.get_by_role("button", name="Show more").press("Enter")
    expect(rows.nth(25).locator("a")).to_be_focused()
    page.get_by_role("button", name="Show more").press("Enter")
    expect(rows).to_have_count(len(seen))
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)


def test_show_refreshes_a_user_with_their_kinds_of_event(page, unlocked, writer):
    writer.record_feedback("ann", {"1": 4})
    unlocked("#users?user=ann")
    expect(page.locator("#history .about")).to_have_text("1 film seen")
    offered = writer.recommend("ann", 1).results[0].movie.movie_id
    writer.record_events(
        {"user_id": "ann", "movie_id": movie, "kind": kind, **more}
        for movie, kind, more in [
            (offered, "dislike", {}),
            (offered, "play", {"progress": 0.4}),
            ("200", "save", {}),
            ("201", "click", {}),
        ]
    )
    page.get_by_role("button", name="Show", exact=True).click()
    deeds = ["disliked, played 40%", "rated ★4", "clicked", "saved"]
    expect(page.locator("#history .events")).to_have_text(deeds)
    expect(page.locator("#history h3 + ol li")).to_have_count(2)
    expect(card(page, "Default").locator("li a")).to_have_text(names(writer.recommend("ann")))
    writer.delete_user("ann")
    page.get_by_label("User id").press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Unknown user 'ann'.")
    expect(page.locator("main .card")).to_have_count(0)


@pytest.mark.slow
def test_a_home_page_obeys_conditions_on_attributes(page, unlocked, writer):
    plays = {find(writer, "toy story"): 1, find(writer, "the shining"): 1, "2": 0.4}
    writer.record_events(
        {"user_id": "mia", "movie_id": movie, "kind": "play", "progress": progress}
        for movie, progress in plays.items()
    )
    unlocked("#users?user=mia&view=home")
    rows = ["Continue watching", "Top picks", "Because you watched The Shining", "Trending", "New"]
    expect(page.locator("#home h2")).to_have_text(rows)
    shown = page.locator("#home a").all_inner_texts()
    assert (shown[0], len(shown), len(set(shown))) == ("Toy Story 2", 41, 41)

    page.get_by_text("Add a condition").click()
    page.get_by_label("Attribute").select_option("simulated_certificate")
    expect(page.get_by_text("Some values:")).to_contain_text("PG-13")
    page.get_by_label("Value").fill('G, "PG"')
    page.keyboard.press("Enter")
    expect(page.locator("#home h2").nth(2)).to_have_text("Because you watched Toy Story")
    page.get_by_label("Attribute").select_option("simulated_runtime")
    page.get_by_label("Test").select_option("max")
    page.get_by_label("Value").fill("100")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Strategies").click()
    page.reload()
    conditions = [
        {"attribute": "simulated_certificate", "any_of": ["G", "PG"]},
        {"attribute": "simulated_runtime", "max": 100},
    ]
    offered = card(page, "Default").locator("li")
    expect(offered.locator("a")).to_have_text(names(writer.recommend("mia", conditions=conditions)))
    expect(offered.first).to_contain_text(re.compile("simulated_certificate: P?G"))
    page.get_by_label("Remove: simulated_certificate").press("Enter")
    expected = writer.recommend("mia", conditions=conditions[1:])
    expect(offered.locator("a")).to_have_text(names(expected))
    expect(page.get_by_label("Remove: simulated_runtime is at most 100")).to_be_focused()


def test_a_genre_typed_in_the_address_shows_in_the_menu(page, unlocked):
    unlocked("#users?user=7&genre=comedy")
    expect(page.get_by_label("Genre")).to_have_value("Comedy")


def test_a_film_shows_its_attributes_and_audience(page, unlocked, writer):
    unlocked("#films?movie=5")
    attributes = showcase().movies[4].attributes
    certificate, countries, runtime = attributes.values()
    expect(page.locator("#film dt")).to_have_text(list(attributes))
    expect(page.locator("#film dd")).to_have_text(
        [certificate, ", ".join(countries), f"{runtime:g}"]
    )
    audience = [each.user_id for each in writer.recommend_users("5").results]
    expect(card(page, "Audience").locator("a")).to_have_text(audience)
    card(page, "Audience").locator("a").first.click()
    expect(page.get_by_label("User id")).to_have_value(audience[0])


def test_only_a_key_that_works_is_kept(page, keyed):
    page.goto(keyed[0])
    alert, stored = page.get_by_role("alert"), "Object.values(sessionStorage)"
    for key, words in {"x" * 20_000: "16 to 256", "y" * 16: "not known", "é" * 16: "16 to"}.items():
        unlock(page, key)
        expect(alert).to_contain_text(words)
        assert page.evaluate(stored) == []
    unlock(page, KEY)
    settled(page)
    page.evaluate("for (const name of Object.keys(sessionStorage)) sessionStorage[name] += 'old'")
    page.get_by_label("Search for a film").fill("the shining")
    expect(alert).to_have_text("The key no longer works. Enter another.")
    assert page.evaluate(stored) == []
    unlock(page, KEY)
    expect(page.locator(".found a")).to_have_text(["The Shining"])
    expect(page.get_by_label("Search for a film")).to_be_focused()
    assert (page.evaluate(stored), KEY in page.url) == ([KEY], False)
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_focused()
    expect(page.locator("main li")).to_have_count(0)
    assert page.evaluate(stored) == []


def test_one_try_again_ends_an_outage_even_on_a_phone(page, server):
    page.set_viewport_size(PHONE)
    page.goto(f"{server.url}#visitor")
    settled(page)
    page.route(CALLS, lambda route: route.abort())
    page.get_by_label("Search for a film").fill("the shining")
    page.locator("#yours li").last.get_by_label("5 of 5").click()
    expect(page.get_by_text("Not loaded.")).to_have_count(3)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.unroute(CALLS)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#yours li")).to_have_count(10)
    expect(page.locator("#own li, .found li")).to_have_count(2)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_slow_reply_leaves_typing_alone(page, server):
    page.goto(f"{server.url}#users")
    settled(page)
    held = []

    def hold(route):
        held.append(route)

    page.route(CALLS, hold)
    with page.expect_request(CALLS):
        page.get_by_role("link", name="3", exact=True).click()
    page.get_by_label("User id").fill("12")
    (reply,) = held
    reply.continue_()
    page.unroute(CALLS)
    settled(page)
    page.keyboard.type("3")
    expect(page.get_by_label("User id")).to_have_value("123")


def test_the_model_page_plots_what_the_build_recorded(page, server, client):
    page.goto(f"{server.url}#model")
    model = client.get_model()
    expect(page.locator("dl")).to_contain_text(model.model_version)
    expect(card(page, "Training").locator("circle")).to_have_count(2 * len(model.training))
    expect(page.locator("dl")).to_contain_text(f"{model.build_time.ToDatetime():%F %R} UTC")
    expect(page.locator(".meaning")).to_contain_text("normalized discounted cumulative gain")
    page.get_by_label("Measure").select_option("hit_rate")
    figures = [f for f in model.quality if (f.protocol, f.metric) == ("next", "hit_rate")]
    plot = card(page, "The next film of a session")
    expect(plot).to_contain_text("Hit rate@10")
    ends = [
        [line.get_attribute(end) for end in ("x1", "x2")]
        for line in plot.locator(".mark line").all()
    ]
    intervals = [f"{f.low:.3f}–{f.high:.3f}" for f in figures]
    expect(plot.locator(".mark .tick")).to_have_text(intervals)
    top = float(plot.locator("svg > .tick").last.text_content())
    drawn = [float(end.rstrip("%")) / 100 * top for pair in ends for end in pair]
    assert drawn == pytest.approx([end for f in figures for end in (f.low, f.high)], abs=1e-6)
    expect(card(page, "Catalogue coverage").first.locator("rect")).to_have_count(len(figures))


@pytest.mark.slow
def test_the_model_page_says_whether_popularity_is_beaten(page, server):
    page.goto(f"{server.url}#model")
    expect(page.locator(".verdict").first).to_contain_text("The model beats popularity: 0.")

    def with_popular(low, high):
        def change(route):
            facts = route.fetch().json()
            for figure in facts["quality"]:
                if figure["strategy"] == "popular":
                    figure |= {"low": low, "value": (low + high) / 2, "high": high}
            route.fulfill(json=facts)

        page.route("**/GetModel", change)
        page.reload()
        return page.locator(".verdict").first

    expect(with_popular(0, 1)).to_contain_text("not clearly better or worse")
    expect(with_popular(0.98, 1)).to_contain_text("does worse than popularity")


@pytest.mark.slow
def test_a_phone_cuts_nothing_off(page, unlocked, writer):
    title = "An Unusually Long Title " * 6
    writer.update_movies({"movie_id": "long", "title": title, "genres": ["Drama"]})
    writer.record_feedback("reader", {"long": 5})
    page.set_viewport_size(PHONE)
    unlocked("#films")
    cut = """all => all.filter(e => e.scrollHeight > e.clientHeight + 2
        || e.scrollWidth > e.clientWidth + 2).map(e => e.textContent)"""
    for view, in_sight in {
        "films?movie=long": "[type=search]",
        "films?movie=nothing&q=the": "main .failure",
        "users?user=reader": "#history h2",
        "users?user=reader&view=home": "#history h2",
        "users?from=70": "main .failure",
        "visitor?rated=long:5": "[type=search]",
        "model": "dl > :first-child",
    }.items():
        page.evaluate("view => location.hash = view", view)
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], view
        assert page.locator(".words, .words > *, h2").evaluate_all(cut) == [], view
        expect(page.locator(in_sight)).to_be_in_viewport(ratio=1)


def test_a_phone_keeps_its_place(page, server):
    page.set_viewport_size(PHONE)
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
    expect(page.locator("#film h2").first).to_be_in_viewport()
    page.go_back()
    expect(film).to_be_in_viewport()


@pytest.mark.slow
def test_data_with_no_ratings_years_or_genres(page, tmp_path):
    rows = [(user, movie, None, time) for user, movie, _, time in small_rows()]
    build(dataset_of(rows), Store(tmp_path), Settings(epochs=1))
    with Server(tmp_path, "--http-port", 0) as server:
        page.goto(f"{server.url}#visitor")
        page.get_by_label("Watched", exact=True).first.click()
        expect(page.get_by_role("heading", name="For you")).to_be_visible()
        expect(page.locator("#own li")).to_have_count(1)
        for view in (page.url.partition("#")[2], "films", "users?view=home", "users", "model"):
            page.goto(f"{server.url}#{view}")
            text, _ = settled(page)
            assert not re.search(r"★|\b(undefined|null|NaN|[Rr]at(e|ed|ings?))\b", text), view
            expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator(".sizes")).to_contain_text("User–film pairs")
        page.goto(f"{server.url}#users?user=viewer-0&view=home")
        expect(page.locator("#history .events")).to_have_text(["watched"] * 4)
        expect(page.locator("#home .words").first).to_have_text(re.compile(r"^(m\d+) #\1"))
        expect(page.locator("select, details")).to_have_count(0)


def test_markup_stays_text(page, unlocked, writer):
    title = "<b>x</b><img src=x onerror=alert(1)>"
    details = {"title": title, "genres": ["<i>g</i>"], "attributes": {"<u>a</u>": "<b>v</b>"}}
    writer.update_movies({"movie_id": "a&b#c:5", **details})
    writer.record_feedback("<u>u</u>", {"a&b#c:5": 5})
    markup = page.locator("main :is(b, i, u, img)")
    unlocked("#visitor?q=onerror")
    page.locator(".found").get_by_label("4 of 5").click()
    page.locator("#own").get_by_role("link", name=title).click()
    expect(page.locator("#film bdi")).to_have_text(title)
    expect(page.locator("#film dd")).to_have_text("<b>v</b>")
    expect(markup).to_have_count(0)
    page.evaluate("location.hash = 'users?user=<u>u</u>&view=home&any_of.<u>a</u>=<b>v</b>'")
    expect(page.locator("#history li a")).to_have_text([title])
    expect(page.get_by_role("heading", name=f"Because you watched {title}")).to_be_visible()
    expect(markup).to_have_count(0)


def test_an_experiment_too_little_data_and_a_lost_server(page, small):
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
        page.get_by_role("link", name="Home page").click()  # Neither view may enrol the user.
        expect(page.locator("#home li").first).to_be_visible()
        page.get_by_role("link", name="Experiment").click()
        expect(page.get_by_role("heading", name="The treatment wins")).to_be_visible()
        users = [str(arms.count(arm)) for arm in ("control", "treatment")]
        expect(page.locator("tr").nth(1).locator("td")).to_have_text([*users, "", ""])
        expect(page.locator("tr").nth(2)).to_contain_text("0.0%100.0%+100.0 pp")
        page.get_by_role("link", name="Model").click()
        expect(page.get_by_text("too little data")).to_be_visible()
    page.get_by_role("link", name="Films").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
