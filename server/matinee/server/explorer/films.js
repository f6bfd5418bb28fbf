// Find a film, and see its attributes, its neighbours and its audience.

import { follow, link, parameter } from "./address.js";
import { call } from "./api.js";
import { card, definitions, empty, html, intro } from "./dom.js";
import { attributeValues, details, list, name, poster, row, withId } from "./lists.js";
import { panel } from "./panel.js";
import { search } from "./search.js";
import { moment } from "./words.js";

export default function films() {
  const chosen = () => parameter("movie");
  const split = html("div", { class: "split" }, search(row), panel(chosen, film, { id: "film" }));
  follow(split, chosen, (movie_id) => split.classList.toggle("chosen", movie_id !== ""));
  return [intro("Films", "Find a film, to see others like it and who would want it."), split];
}

async function film(movie_id) {
  movie_id ||= (await call("Recommend", { count: 1 })).results[0]?.movie.movie_id;
  if (!movie_id) return empty("No film is available.");
  const [{ movies }, alike, users] = await Promise.all([
    call("GetMovies", { movie_ids: [movie_id] }),
    call("SimilarItems", { movie_id }),
    call("RecommendUsers", { movie_id }),
  ]);
  return [subject(movies[0]), audience(users.results), neighbours(alike.results)];
}

function subject(movie) {
  const { available_from_time: from, available_until_time: until } = movie;
  const entries = [
    ...attributeValues(movie),
    from && ["Available from", moment(from)],
    until && ["Available until", moment(until)],
  ].filter(Boolean);
  return card(
    [poster(movie), withId(html("bdi", {}, name(movie)), movie)],
    details(movie) || "No year or genres",
    entries.length && definitions(entries, { class: "attributes" }),
  );
}

function neighbours(results) {
  const similarity = (score) =>
    html("span", { class: "similarity", "--share": Math.max(score, 0) }, score.toFixed(2));
  return card(
    "Similar films",
    "By cosine similarity, where 1 is the same.",
    list(
      results.map(({ movie, score }) => row(movie, { aside: similarity(score) })),
      "There is no other film.",
    ),
  );
}

function audience(results) {
  const users = results.map(({ user_id }) => link("users", { user: user_id }, {}, user_id));
  return card(
    "Audience",
    "The users who have not seen it and are the most likely to want it, best first.",
    users.length ? html("div", { class: "chips" }, users) : empty("There is nobody to suggest."),
  );
}
