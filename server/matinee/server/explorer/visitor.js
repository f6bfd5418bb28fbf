// Rate films as a stranger. The ratings go in each call's `history`, so nothing is stored.

import { call } from "./api.js";
import { card, html, intro } from "./dom.js";
import { filmLink, list, name, reason, row, withId } from "./lists.js";
import { panel } from "./panel.js";
import { clearRatings, rate, ratings, starRow } from "./ratings.js";
import { search } from "./search.js";
import { count } from "./words.js";

export default function visitor({ min_rating: low, max_rating: high, watches_only }) {
  const [most, verb, yours] = watches_only
    ? [1, "Mark", "You watched"]
    : [5, "Rate", "Your ratings"];
  const ratable = (movie, extras) => row(movie, { aside: starRow(movie, most), ...extras });
  let before = null;

  function worth(stars) {
    if (watches_only) return undefined;
    if (high === 5 && low >= 0) return Math.max(stars, low);
    const value = low + ((stars - 1) * (high - low)) / 4;
    return high - low > 4 ? Math.min(Math.max(Math.round(value), low), high) : value;
  }

  async function own(rated) {
    const movie_ids = rated.map(([id]) => id).toReversed();
    const { movies } = await call("GetMovies", { movie_ids });
    const known = new Map(movies.map((movie) => [movie.movie_id, movie]));
    const clear = html("button", { onclick: clearRatings }, "Clear");
    return [
      html(
        "h2",
        {},
        yours,
        rated.length && [html("small", {}, count(rated.length, "film")), clear],
      ),
      list(
        movie_ids.map((id) => ownRow(id, known.get(id), most)),
        `Nothing yet. ${verb} a film below.`,
        "shelf",
      ),
    ];
  }

  async function recommended(rated) {
    const history = rated.map(([movie_id, stars]) => ({ movie_id, rating: worth(stars) }));
    const { results, personalized } = await call("Recommend", { history, explain: true });
    const rows = results.map((result) =>
      ratable(result.movie, {
        note: reason(result),
        class: before?.has(result.movie.movie_id) === false ? "arrived" : "",
      }),
    );
    const overtaken = String(rated) !== String(ratings()); // so this list will never be shown
    if (!overtaken) before = new Set(results.map(({ movie }) => movie.movie_id));
    return card(
      personalized ? "For you" : "For a newcomer",
      personalized
        ? "A dot marks what the last change brought in."
        : "What someone with no history is offered.",
      list(rows, "You have seen everything."),
    );
  }

  return [
    intro(
      "Try it",
      `${verb} a few films, and watch the list change. The server stores none of it.`,
    ),
    panel(ratings, own, { id: "own", class: "card", role: "group", "aria-label": yours }),
    html("div", { class: "split" }, search(ratable), panel(ratings, recommended, { id: "yours" })),
  ];
}

// `movie` is undefined if a link names a film that the server no longer has.
function ownRow(id, movie, most) {
  const remove = { "aria-label": `Remove ${movie ? name(movie) : id}`, onclick: () => rate(id) };
  return html(
    "li",
    {},
    html(
      "div",
      { class: "words" },
      movie ? withId(filmLink(movie), movie) : `Film ${id} is not available`,
    ),
    html(
      "div",
      { class: "actions" },
      movie && most > 1 && starRow(movie, most),
      html("button", remove, "Remove"),
    ),
  );
}
