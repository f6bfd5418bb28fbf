// Rate films as a stranger. The ratings go in each call's `history`, so nothing is stored.

import { call } from "./api.js";
import { card, html, intro, panel } from "./dom.js";
import { finder, list, name, row } from "./lists.js";

const rated = new Map(); // by id, oldest first: { movie, stars }
const search = { text: "" };

export default function visitor({ min_rating: low, max_rating: high, watches_only }) {
  const most = watches_only ? 1 : 5;
  let before = null;

  function worth(stars) {
    if (watches_only) return undefined;
    if (high === 5 && low >= 0) return stars;
    const value = low + ((stars - 1) * (high - low)) / 4;
    return high - low > 4 ? Math.min(Math.max(Math.round(value), low), high) : value;
  }

  function change(edit) {
    edit();
    for (const each of [found, own, yours]) each.refresh();
  }

  function rate(movie, stars) {
    const again = rated.get(movie.movie_id)?.stars === stars;
    rated.delete(movie.movie_id);
    if (!again) rated.set(movie.movie_id, { movie, stars });
  }

  const ratable = (movie, extras) =>
    row(movie, {
      aside: starRow(movie, most, (stars) => change(() => rate(movie, stars))),
      ...extras,
    });

  const { box, found } = finder(ratable, search);
  const own = panel(
    async () =>
      rated.size && [
        html(
          "h3",
          {},
          "Your ratings",
          html("button", { onclick: () => change(() => rated.clear()) }, "Clear"),
        ),
        list([...rated.values()].map(({ movie }) => ratable(movie))),
      ],
    { id: "own" },
  );
  const yours = panel(
    async () => {
      const history = [...rated].map(([movie_id, { stars }]) => ({
        movie_id,
        rating: worth(stars),
      }));
      const { results, personalized } = await call("Recommend", { history, explain: true });
      const rows = results.map((why) =>
        ratable(why.movie, {
          why,
          class: before?.has(why.movie.movie_id) === false ? "arrived" : "",
        }),
      );
      before = new Set(results.map(({ movie }) => movie.movie_id));
      return card(
        personalized ? "For you" : "Popular, until you rate a film",
        personalized &&
          `From ${rated.size} rating${rated.size > 1 ? "s" : ""}. A dot marks what the last change brought in.`,
        list(rows, "You have seen everything."),
      );
    },
    { id: "yours" },
  );
  return [
    intro("Try it", "Rate a few films, and watch the list change. The server stores none of it."),
    html(
      "div",
      { class: "split" },
      html("section", { class: "card" }, box, found),
      html("div", {}, yours, own),
    ),
  ];
}

// One stop for the Tab key. The arrows move along it, and pressing a rating again takes it back.
function starRow(movie, most, choose) {
  const given = rated.get(movie.movie_id)?.stars ?? 0;
  const buttons = Array.from({ length: most }, (_, place) =>
    html(
      "button",
      {
        class: place < given ? "lit" : "",
        "aria-label": most > 1 ? `${place + 1} of ${most}` : "Watched",
        "aria-pressed": place + 1 === given,
        tabindex: place + 1 === (given || most) ? 0 : -1,
        "data-key": `${place} ${movie.movie_id}`,
        onclick: () => choose(place + 1),
        onkeydown: ({ key }) => buttons[place + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus(),
      },
      "★",
    ),
  );
  return html(
    "div",
    { class: "stars", role: "toolbar", "aria-label": `Rate ${name(movie)}` },
    buttons,
  );
}
