// Lists of films.

import { link, pageName, parameter } from "./address.js";
import { empty, html } from "./dom.js";
import { dotted } from "./words.js";

export function name({ title, year, movie_id }) {
  const undated = title.replace(new RegExp(`(?<=.)\\s*\\(${year}\\)\\s*$`), "");
  return undated.replace(/^([^(]+), (The|An?)(?= \(|$)/, "$2 $1") || `Film ${movie_id}`;
}

export const details = ({ year, genres }) => dotted([year, genres.join(", ")]);

// The id is always there, since a film's namesake may be in another list, or in none.
export const withId = (title, { movie_id }) =>
  html("span", {}, title, " ", html("small", { class: "id", title: "Its id" }, `#${movie_id}`));

export const attributeValues = ({ attributes = {} }) =>
  Object.entries(attributes)
    .toSorted(([one], [other]) => one.localeCompare(other))
    .map(([attribute, value]) => [attribute, [value].flat().join(", ")]);

// Coloured by its first two genres, so that the mix of a list shows at a glance.
export function poster(movie) {
  const hue = (genre = "") => [...genre].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 360, 7);
  const [first, second = first] = movie.genres;
  const initial = name(movie)
    .replace(/^(The|An?) /, "")
    .match(/[\p{L}\p{N}]/u)?.[0];
  const colors = { "--from": hue(first), "--to": hue(second) };
  return html("span", { class: "poster", "aria-hidden": true, ...colors }, initial);
}

// "because you rated Lion King, The (1994) 5" is shown as "because you rated The Lion King ★5".
// The title is looked for at the end, since it may also be in "starring Selena Gomez, like Selena".
function brief({ reason, reason_movies: [cited] }) {
  if (!cited) return reason;
  const named = (text) => `${text.slice(0, text.length - cited.title.length)}${name(cited)}`;
  const [, deed, rating] = reason.match(/^(.+) (-?[\d.]+)$/s) ?? [];
  if (deed?.endsWith(` ${cited.title}`)) return `${named(deed)}\u00a0★${rating}`;
  return reason.endsWith(` ${cited.title}`) ? named(reason) : reason;
}

export const filmLink = (movie, key = `film ${movie.movie_id}`) =>
  link(
    "films",
    { movie: movie.movie_id },
    {
      dir: "auto",
      "data-key": key,
      current: () => pageName() === "films" && parameter("movie") === movie.movie_id,
    },
    name(movie),
  );

// With `reveal`, a reason that cites a film is a button, which calls it with that film's id.
export function reason(result, reveal) {
  const [cited] = result.reason_movies;
  if (!cited || !reveal) return html("span", { class: "reason" }, brief(result));
  const onclick = () => reveal(cited.movie_id);
  return html(
    "button",
    { class: "reason", title: "Show it in the history", onclick },
    brief(result),
  );
}

export const row = (movie, { title = filmLink(movie), note, aside, ...attributes } = {}) =>
  html(
    "li",
    attributes,
    poster(movie),
    html(
      "div",
      { class: "words" },
      withId(title, movie),
      html("span", { class: "details" }, details(movie)),
      attributeValues(movie).map((pair) => html("span", { class: "details" }, pair.join(": "))),
      note,
    ),
    aside,
  );

export const list = (rows, none, kind = "") =>
  rows.length ? html("ol", { class: `films ${kind}` }, rows) : empty(none);
