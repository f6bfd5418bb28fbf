// The search box, and the films that it finds.

import { bound, parameter } from "./address.js";
import { call } from "./api.js";
import { empty, field, html } from "./dom.js";
import { list } from "./lists.js";
import { panel } from "./panel.js";

const TRUE_MATCH = 0.5; // the score from which a title holds every word; below it is a near spelling

// A card with `draw(movie)` for each film that matches, or with no text for the most popular.
export function search(draw) {
  const input = bound(
    "q",
    html("input", { type: "search", placeholder: "A title, such as Alien", maxlength: 500 }),
  );
  const group = (title, results = []) =>
    results.length && [html("h3", {}, title), list(results.map(({ movie }) => draw(movie)))];

  async function load(query) {
    if (!query) {
      const { results } = await call("Recommend", { strategy: "STRATEGY_POPULAR" });
      return group("The most popular", results) || empty("No film is available.");
    }
    const { results } = await call("SearchMovies", { query });
    const { matches, near } = Object.groupBy(results, ({ score }) =>
      score < TRUE_MATCH ? "near" : "matches",
    );
    return [
      group("Matches", matches) || empty(`No film matches “${query}”.`),
      group("Did you mean", near),
    ];
  }

  const found = panel(() => parameter("q").trim(), load, { class: "found" });
  input.addEventListener("keydown", async ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    const text = input.value;
    input.commit();
    await found.refresh();
    if (document.activeElement === input && input.value === text) found.querySelector("a")?.focus();
  });
  return html("section", { class: "card search" }, field("Search for a film", input), found);
}
