// Shows the page that the address names.

import { follow, pageName } from "./address.js";
import { call } from "./api.js";
import experiment from "./experiment.js";
import films from "./films.js";
import model from "./model.js";
import { panel } from "./panel.js";
import users from "./users.js";
import visitor from "./visitor.js";

const PAGES = { films, users, visitor, model, experiment };

const current = () => (Object.hasOwn(PAGES, pageName()) ? pageName() : "films");

async function show(_name, node) {
  // The old page goes at once, or what was typed into it would be lost when the new one came.
  if (node.contains(document.activeElement)) node.focus({ preventScroll: true });
  node.replaceChildren();
  const facts = await call("GetModel");
  document.querySelector("#source").textContent = facts.simulated
    ? "Simulated data"
    : facts.data_name;
  return PAGES[current()](facts);
}

function markTab() {
  if (current() !== pageName()) history.replaceState(null, "", "#films");
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash.startsWith(`#${current()}`) ? "page" : null;
    if (!tab.ariaCurrent) continue;
    tab.hash = location.hash; // so that it comes back to this view
    document.title = `${tab.textContent} · Matinee`;
  }
}

follow(document.querySelector("nav"), () => location.hash, markTab);
document.querySelector("main").replaceChildren(panel(current, show, { id: "page" }));

// A press may put another film under the pointer or the focus, so the second click of a double
// click is dropped, and so is an Enter that is held down.
const drop = (repeated) => (event) => {
  if (!repeated(event) || !event.target.closest("main :is(a, button)")) return;
  event.preventDefault();
  event.stopPropagation();
};
addEventListener(
  "click",
  drop(({ detail }) => detail > 1),
  { capture: true },
);
addEventListener(
  "keydown",
  drop(({ key, repeat }) => repeat && key === "Enter"),
  { capture: true },
);

// A page fills in after it is shown, which is too late for the browser's own scroll restoration.
const busy = () => document.querySelector("[aria-busy=true]");
async function restoreScroll() {
  const [top, view] = [history.state?.top ?? 0, location.hash];
  while (top && busy()) await new Promise(requestAnimationFrame);
  if (view === location.hash) scrollTo({ top });
}
history.scrollRestoration = "manual";
addEventListener("scrollend", () => busy() || history.replaceState({ top: scrollY }, ""));
addEventListener("hashchange", restoreScroll);
restoreScroll();
