// Lists of films, and the search box that fills one.

import { call } from "./api.js";
import { debounced, empty, field, html, link, panel } from "./dom.js";

export function name({ title, year, movie_id }) {
  const undated = title.replace(new RegExp(`(?<=.)\\s*\\(${year}\\)\\s*$`), "");
  return undated.replace(/^([^(]+), (The|An?)(?= \(|$)/, "$2 $1") || `Film ${movie_id}`;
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

// "because you rated Lion King, The (1994) 5" is shown as "because you rated The Lion King ★5".
function brief({ reason, reason_movies: [cited] }) {
  if (!cited) return reason;
  const [deed, ...rest] = reason.split(cited.title);
  const rating = reason.slice(deed.length + cited.title.length).trim();
  return rest.length ? `${deed}${name(cited)}${rating && `\u00a0★${rating}`}` : reason;
}

export function row(movie, { why, aside, ...attributes } = {}) {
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
      why && html("span", { class: "reason" }, brief(why)),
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
  input.addEventListener("keydown", async ({ key }) => {
    if (key !== "Enter") return;
    await found.refresh();
    found.querySelector("a")?.focus();
  });
  return { box: field("Search for a film", input), found };
}
