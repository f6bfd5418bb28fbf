// The controls that narrow a user's lists, and the part of a request that they stand for.

import { amend, bound, follow, parameter } from "./address.js";
import { Mistake } from "./api.js";
import { conditions } from "./conditions.js";
import { field, html, option } from "./dom.js";

const YEAR = "[1-9][0-9]{3}";

export function filterControls(genres) {
  const year = (name) =>
    bound(
      name,
      html("input", { class: "year", inputmode: "numeric", pattern: YEAR, placeholder: "Any" }),
    );
  const slider = bound("diversity", html("input", { type: "range", max: 1, step: 0.1 }), "0");
  const shown = html("span", { class: "amount", "aria-hidden": true });
  follow(
    shown,
    () => parameter("diversity") || "0",
    (value) => (shown.textContent = value),
  );
  slider.addEventListener("input", () => (shown.textContent = slider.value));
  return html(
    "div",
    { class: "controls" },
    genres.length && genreMenu(genres),
    field("From year", year("from")),
    field("To year", year("to")),
    field(html("span", {}, "Diversity", shown), slider),
  );
}

// The server takes a genre in any case, so the address is respelt as the menu has it.
function genreMenu(genres) {
  const spelt = (text) => genres.find((genre) => genre.toLowerCase() === text.toLowerCase());
  const menu = html("select", {}, option("", "Any"), genres.map((genre) => option(genre)));
  const labelled = follow(
    field("Genre", menu),
    () => parameter("genre"),
    (text) => amend({ genre: spelt(text) ?? text }, { replace: true }),
  );
  bound("genre", menu);
  return labelled;
}

// The fields of a RecommendRequest that the address asks for. A bad value is never passed over.
export function narrowing() {
  const [min_year, max_year] = [year("from", "From year"), year("to", "To year")];
  if (max_year && min_year > max_year) throw new Mistake(`${min_year} is after ${max_year}`);
  const diversity = Number(parameter("diversity"));
  if (!(diversity >= 0 && diversity <= 1)) throw new Mistake("diversity must be from 0 to 1");
  const genres = [parameter("genre")].filter(Boolean);
  const filter = { genres, min_year, max_year, conditions: conditions() };
  return { diversity, filter };
}

function year(name, label) {
  const text = parameter(name);
  if (text && !text.match(`^${YEAR}$`)) {
    throw new Mistake(`${label} must have four digits, such as 1970, and not “${text}”`);
  }
  return Number(text);
}
