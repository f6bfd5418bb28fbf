// Find a film, and see its neighbours.

import { call } from "./api.js";
import { card, empty, html, intro, panel } from "./dom.js";
import { details, finder, list, name, poster, row } from "./lists.js";

const search = { text: "" };

export default function films(_facts, parameters) {
  const chosen = parameters.get("movie");
  const draw = (movie) => row(movie, { "aria-current": movie.movie_id === chosen });
  const { box, found } = finder(draw, search);
  const alike = panel(() => neighbours(chosen), { id: "alike" });
  // After a step to a neighbour, the keyboard carries on among its own.
  if (document.activeElement.closest("#alike"))
    setTimeout(() => alike.focus({ preventScroll: true }));
  return [
    intro("Films", "Search for a film, and see which others the model holds to be most like it."),
    html(
      "div",
      { class: chosen ? "split chosen" : "split" },
      html("section", { class: "card" }, box, found),
      alike,
    ),
  ];
}

async function neighbours(movie_id) {
  movie_id ??= (await call("Recommend", { count: 1 })).results[0]?.movie.movie_id;
  if (movie_id === undefined) return empty("No film is available.");
  const [{ results }, { movies }] = await Promise.all([
    call("SimilarItems", { movie_id }),
    call("GetMovies", { movie_ids: [movie_id] }),
  ]);
  const [subject] = movies;
  const similarity = (score) =>
    html(
      "span",
      { class: "similarity", title: "Cosine", "--share": Math.max(score, 0) },
      score.toFixed(2),
    );
  return card(
    [poster(subject), html("span", {}, "Like ", html("bdi", {}, name(subject)))],
    details(subject),
    list(
      results.map(({ movie, score }) => row(movie, { aside: similarity(score) })),
      "There is no other film.",
    ),
  );
}
