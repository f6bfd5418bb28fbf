// Lists of films, and the search box that fills one.

import { call } from "./api.js";
import { debounced, empty, field, html, link, panel } from "./dom.js";

export function name({ title, year, movie_id }) {
  return title.replace(new RegExp(`(?<=.)\\s*\\(${year}\\)\\s*$`), "") || `Film ${movie_id}`;
}

export const details = ({ year, genres }) =>
  [year, genres.slice(0, 3).join(", ")].filter(Boolean).join(" · ");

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

// "because you rated Alien (1979) 5" reads better in a narrow column as "… Alien ★5".
const brief = (reason) =>
  reason.replace(/^(because you rated .*?)(?: \(\d{4}\))? (\S+)$/, "$1\u00a0★$2");

export function row(movie, { reason, aside, ...attributes } = {}) {
  const href = link("films", { movie: movie.movie_id });
  return html(
    "li",
    attributes,
    poster(movie),
    html(
      "div",
      { class: "words" },
      html("a", { href, dir: "auto", "data-key": href }, name(movie)),
      html("span", { class: "details" }, details(movie)),
      reason && html("span", { class: "reason" }, brief(reason)),
    ),
    aside,
  );
}

export const list = (rows, none) =>
  rows.length ? html("ol", { class: "films" }, rows) : empty(none);

// Shows `draw(movie)` for each film that matches, or with no text for the most rated.
export function finder(draw, state) {
  const input = html("input", {
    type: "search",
    placeholder: "A title, such as Alien",
    maxlength: 500,
    value: state.text,
  });
  const found = panel(
    async () => {
      const query = (state.text = input.value.trim());
      const { results } = await (query
        ? call("SearchMovies", { query })
        : call("Recommend", { strategy: "STRATEGY_POPULAR" }));
      return [
        html("h3", {}, query ? "Matches" : "The most rated"),
        list(
          results.map(({ movie }) => draw(movie)),
          `No film matches “${query}”.`,
        ),
      ];
    },
    { class: "found" },
  );
  input.addEventListener("input", debounced(found.refresh));
  return { box: field("Search for a film", input), found };
}
