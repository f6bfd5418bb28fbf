// A visitor's ratings, which live in the address as rated=ID:STARS, and the stars that give them.

import { amend, follow, parameters } from "./address.js";
import { html } from "./dom.js";
import { name } from "./lists.js";

// [id, stars] for each film, oldest first.
export function ratings() {
  const matches = parameters()
    .getAll("rated")
    .map((text) => text.match(/^(.+):([1-5])$/s));
  return [...new Map(matches.filter(Boolean).map(([, id, stars]) => [id, Number(stars)]))];
}

// With no `stars`, the rating is removed. One that changes keeps its place.
export function rate(movie_id, stars) {
  const all = new Map(ratings());
  if (stars) all.set(movie_id, stars);
  else all.delete(movie_id);
  amend({
    rated: [...all].map((pair) => pair.join(":")),
  });
}

export const clearRatings = () => amend({ rated: "" });

// One stop for the Tab key. The arrows move along it, and pressing a rating again takes it back.
export function starRow(movie, most) {
  const given = () => Math.min(new Map(ratings()).get(movie.movie_id) ?? 0, most);
  const buttons = Array.from({ length: most }, (_, place) =>
    html(
      "button",
      {
        "aria-label": most > 1 ? `${place + 1} of ${most}` : "Watched",
        "data-key": `${place} ${movie.movie_id}`,
        onclick: () => rate(movie.movie_id, given() === place + 1 ? 0 : place + 1),
        onkeydown: ({ key }) => buttons[place + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus(),
      },
      most > 1 ? "★" : "Watched",
    ),
  );
  const attributes = {
    class: most > 1 ? "stars" : "watched",
    role: "toolbar",
    "aria-label": name(movie),
  };
  return follow(html("div", attributes, buttons), given, (stars) => {
    for (const [place, button] of buttons.entries()) {
      button.classList.toggle("lit", place < stars);
      button.ariaPressed = place + 1 === stars;
      button.tabIndex = place + 1 === (stars || most) ? 0 : -1;
    }
  });
}
