// A user's home page: several rows from one call, with no film in two of them.

import { batchRecommend, call } from "./api.js";
import { card, html } from "./dom.js";
import { FIRST_FILMS } from "./history.js";
import { list, name } from "./lists.js";

const FINISHED = 0.9; // of a film, as the server has it
const LIKED = 0.7; // of the way up the rating scale

// `request` is what every row shares, and `draw` makes a row's entry of a result.
export async function homePage({ diversity, ...request }, draw, { entries }, facts) {
  const liked = await lastLiked(entries, request.filter, facts);
  const rows = [
    ["Continue watching", { strategy: "STRATEGY_CONTINUE" }],
    ["Top picks", { diversity }],
    liked && [`Because you watched ${name(liked)}`, { like_movie_id: liked.movie_id, diversity }],
    ["Trending", { strategy: "STRATEGY_TRENDING", diversity }],
    ["New", { strategy: "STRATEGY_NEWEST", explain: false }],
  ].filter(Boolean);
  const requests = rows.map(([, own]) => ({ ...request, ...own }));
  const lists = await batchRecommend(requests, { distinct: true });
  const cards = rows.map(
    ([title], place) =>
      (place > 0 || lists[place].length) && // Most people have nothing to continue.
      card(title, "", list(lists[place].map(draw), "No film is left for this row.", "shelf")),
  );
  return html("div", { id: "home" }, cards);
}

// It must pass the conditions, or a children's page could name a horror film in a heading.
async function lastLiked(entries, { conditions }, { min_rating, max_rating }) {
  function liked({ seen, rating, events }) {
    if (rating !== undefined) return rating >= min_rating + LIKED * (max_rating - min_rating);
    const thumb = events.find(({ kind }) => kind.endsWith("LIKE"));
    if (thumb) return thumb.kind === "EVENT_KIND_LIKE";
    const finished = ({ kind, progress = 1 }) => kind === "EVENT_KIND_PLAY" && progress >= FINISHED;
    return seen && events.some(finished);
  }
  const movie_ids = entries
    .slice(0, FIRST_FILMS)
    .filter(liked)
    .map(({ movie }) => movie.movie_id);
  return (await call("GetMovies", { movie_ids, filter: { conditions } })).movies[0];
}
