// What a user has done: each film, with its events.

import { amend, parameter } from "./address.js";
import { call } from "./api.js";
import { card, html } from "./dom.js";
import { filmLink, list, name, row } from "./lists.js";
import { count, dotted, moment, number, percent } from "./words.js";

export const FIRST_FILMS = 25;
const MORE_FILMS = 100;
const DEEDS = {
  EVENT_KIND_CLICK: "clicked",
  EVENT_KIND_SAVE: "saved",
  EVENT_KIND_PLAY: "watched",
  EVENT_KIND_LIKE: "liked",
  EVENT_KIND_DISLIKE: "disliked",
  EVENT_KIND_REMOVE: "taken back",
};

// As many films as the address asks for, and as far back as the one that it cites.
export async function loadHistory(user_id) {
  const [asked, cited] = [Number.parseInt(parameter("films")) || 0, parameter("cited")];
  const wanted = Math.max(asked, FIRST_FILMS);
  const entries = [];
  const reach = () => entries.findIndex(({ movie }) => movie.movie_id === cited) + 1;
  let page;
  do {
    const request = { user_id, count: cited ? 1000 : wanted, page_token: page?.next_page_token };
    page = await call("GetUser", request);
    entries.push(...entriesOf(page));
  } while (page.next_page_token && (entries.length < wanted || (cited && !reach())));
  const size = Math.max(wanted, reach());
  return {
    user_id,
    profile: page.profile,
    seenCount: page.rating_count,
    entries: entries.slice(0, size),
    more: entries.length > size || page.next_page_token !== "",
  };
}

function entriesOf({ movies, unseen_movies, ratings, events, withdrawn_movie_ids }) {
  const own = Map.groupBy(events, ({ movie_id }) => movie_id);
  return [...movies, ...unseen_movies].map((movie, place) => ({
    movie,
    seen: place < movies.length,
    rating: ratings[place]?.rating,
    events: own.get(movie.movie_id) ?? [], // newest first
    withdrawn: withdrawn_movie_ids.includes(movie.movie_id),
  }));
}

export function historyCard({ user_id, profile, seenCount, entries, more }) {
  const { seen = [], unseen = [] } = Object.groupBy(entries.entries(), ([, entry]) =>
    entry.seen ? "seen" : "unseen",
  );
  const about = dotted([
    `${seen.length < seenCount ? `The last ${number(seen.length)} of ` : ""}${count(seenCount, "film")} seen`,
    profile.gender,
    profile.age && `age\u00a0${profile.age}`,
    profile.occupation,
  ]);
  // It has the key of the first film that it will bring, which so takes over the focus.
  const button = {
    class: "more",
    "data-key": `history ${entries.length}`,
    onclick: () => amend({ films: entries.length + MORE_FILMS }),
  };
  const shown = card(
    "History",
    about,
    list(seen.map(entryRow), "They have seen nothing."),
    unseen.length && [html("h3", {}, "Not seen"), list(unseen.map(entryRow))],
    more && html("button", button, "Show more"),
  );
  shown.id = "history";
  shown.dataset.key = `history of ${user_id}`;
  return shown;
}

function entryRow([place, { movie, events, withdrawn }]) {
  const time = events[0]?.time;
  return row(movie, {
    class: movie.movie_id === parameter("cited") ? "cited" : "",
    tabindex: -1,
    title: withdrawn ? `${name(movie)} (withdrawn)` : filmLink(movie, `history ${place}`),
    note: [
      html("span", { class: "events" }, events.map(deed).toReversed().join(", ")),
      time && html("span", { class: "details" }, moment(time)),
    ],
  });
}

function deed({ kind, rating, progress, amount }) {
  if (rating !== undefined) return `rated\u00a0★${number(rating)}`;
  if (progress !== undefined) return `played ${percent(progress)}`;
  return amount === undefined ? DEEDS[kind] : `played (amount ${number(amount)})`;
}
