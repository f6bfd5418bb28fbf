// One user's history, beside each strategy's list.

import { call } from "./api.js";
import { card, debounced, empty, field, html, intro, link, number, panel } from "./dom.js";
import { list, row } from "./lists.js";
import { STRATEGIES } from "./strategies.js";

const chosen = { genre: "", from: "", to: "", diversity: "0" }; // kept from user to user

export default function users(facts, parameters) {
  const user_id = parameters.get("user") ?? facts.example_user_ids[0];
  const heading = intro(
    "Users",
    "What one person has rated, beside what each strategy offers them.",
  );
  if (user_id === undefined) return [heading, empty("There are no users.")];
  let lists;
  const comparison = panel(async () => {
    const rated = await history(user_id);
    lists = panel(() => recommend(user_id), { id: "lists" });
    const skip = html(
      "button",
      { class: "skip", onclick: () => lists.focus() },
      "Skip the history",
    );
    return [skip, html("div", { class: "compare" }, rated, lists)];
  });
  const changed = debounced(() => lists?.refresh());
  const tools = [picker(facts.example_user_ids, user_id), filters(facts.genres, changed)];
  return [heading, html("div", { class: "toolbar" }, tools), comparison];
}

function picker(examples, user_id) {
  const input = html("input", { value: user_id, required: "", maxlength: 256, "data-key": "user" });
  const submit = (event) => {
    event.preventDefault();
    location.hash = link("users", { user: input.value.trim() });
  };
  const example = (user) =>
    html(
      "a",
      {
        href: link("users", { user }),
        "aria-current": user === user_id,
        "data-key": `user ${user}`,
      },
      user,
    );
  return html(
    "form",
    { class: "controls", onsubmit: submit },
    field("User id", input),
    html("button", { "data-key": "show" }, "Show"),
    examples.length && html("div", { class: "chips" }, "or try", examples.map(example)),
  );
}

// What a user did with a film that they saw but did not rate.
function deed(events) {
  if (events.some(({ kind }) => kind === "EVENT_KIND_LIKE")) return "liked";
  if (events.some(({ kind }) => kind === "EVENT_KIND_DISLIKE")) return "disliked";
  const plays = events.filter(({ kind }) => kind === "EVENT_KIND_PLAY");
  const furthest = Math.max(...plays.map(({ progress }) => progress ?? 1));
  return furthest < 0.9 ? `played ${Math.round(100 * furthest)}%` : "watched";
}

async function history(user_id) {
  const { profile, ratings, movies, events, rating_count } = await call("GetUser", {
    user_id,
    count: 25,
  });
  const verdict = ({ movie_id, rating }) => {
    const own = events.filter((event) => event.movie_id === movie_id);
    return html("span", { class: "rating" }, rating === undefined ? deed(own) : `★ ${rating}`);
  };
  const about = [
    `${movies.length < rating_count ? `The last ${movies.length} of ` : ""}${number(rating_count)} films`,
    profile.gender,
    profile.age && `age ${profile.age}`,
  ];
  const shown = card(
    "History",
    [...about, profile.occupation].filter(Boolean).join(" · "),
    list(
      movies.map((movie, place) => row(movie, { aside: verdict(ratings[place]) })),
      "They have seen nothing.",
    ),
  );
  shown.id = "history";
  return shown;
}

function filters(genres, changed) {
  const bound = (name, input) => {
    input.value = chosen[name];
    input.addEventListener("input", () => {
      if (!input.validity.valid) return; // such as a year that is half typed
      chosen[name] = input.value;
      changed();
    });
    return input;
  };
  const options = genres.map((genre) => html("option", { value: genre }, genre));
  const year = () => html("input", { type: "number", min: 1000, max: 9999, placeholder: "Any" });
  return html(
    "div",
    { class: "controls" },
    genres.length &&
      field(
        "Genre",
        bound("genre", html("select", {}, html("option", { value: "" }, "Any"), options)),
      ),
    field("From year", bound("from", year())),
    field("To year", bound("to", year())),
    field("Diversity", bound("diversity", html("input", { type: "range", max: 1, step: 0.1 }))),
  );
}

async function recommend(user_id) {
  if (chosen.to && Number(chosen.from) > Number(chosen.to)) {
    return html("p", { class: "failure", role: "alert" }, `${chosen.from} is after ${chosen.to}.`);
  }
  const shared = {
    user_id,
    explain: true,
    diversity: Number(chosen.diversity),
    filter: {
      genres: chosen.genre ? [chosen.genre] : [],
      min_year: Number(chosen.from),
      max_year: Number(chosen.to),
    },
  };
  const strategies = Object.values(STRATEGIES);
  const requests = strategies.map(([, strategy]) => ({ ...shared, strategy }));
  const { responses } = await call("BatchRecommend", {
    requests: requests.map((each) => ({ ...each, skip_experiment: true })),
  });
  const error = responses.find((each) => each.error)?.error;
  if (error) throw new Error(error.message);
  return strategies.map(([title, , about], place) =>
    card(
      title,
      about,
      list(
        responses[place].results.map((why) => row(why.movie, { why })),
        "No unseen film passes these filters.",
      ),
    ),
  );
}
