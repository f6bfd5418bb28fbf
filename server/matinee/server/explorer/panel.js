// A part of the page that is filled from the server. It holds no text boxes, so a slow reply
// cannot wipe out what is being typed.

import { follow } from "./address.js";
import { Mistake } from "./api.js";
import { empty, html, present, problem } from "./dom.js";
import { sentence } from "./words.js";

const outage = document.querySelector("#outage");

// Shows what `load` gives, and loads again whenever what `read` takes from the address changes.
// Of loads that overlap, only the latest counts. It sends a "drawn" event after each.
export function panel(read, load, attributes = {}) {
  const node = html("div", { tabindex: -1, ...attributes });
  let latest = 0;
  node.refresh = async () => {
    const turn = ++latest;
    node.ariaBusy = "true";
    let content, failure;
    try {
      content = await load(read(), node);
    } catch (error) {
      failure = error instanceof Mistake ? undefined : sentence(error.message);
      content = failure ? empty("Not loaded.") : problem(sentence(error.message));
    }
    if (turn !== latest) return;
    redraw(node, content);
    node.ariaBusy = "false";
    if (failure) node.dataset.failure = failure;
    else {
      delete node.dataset.failure;
      retry();
    }
    showOutage();
    node.dispatchEvent(new Event("drawn"));
  };
  return follow(node, read, node.refresh);
}

// An element with a data-key hands its scroll position and the focus on to its successor.
// With none, the focus goes to the same control of the row that is now there, or else to the panel.
function redraw(node, content) {
  const keyed = () => [...node.querySelectorAll("[data-key]")];
  const rows = () => [...node.querySelectorAll("li")];
  const controls = (row) => [...(row?.querySelectorAll("a, button") ?? [])];
  const scrolls = new Map(keyed().map((each) => [each.dataset.key, each.scrollTop]));
  const focused = node.contains(document.activeElement) && document.activeElement;
  const row = rows().findLastIndex((each) => focused && each.contains(focused));
  const column = controls(rows()[row]).indexOf(focused);

  node.replaceChildren(...present(content));
  for (const each of keyed()) each.scrollTop = scrolls.get(each.dataset.key) ?? 0;
  if (!focused) return;
  const same = keyed().find((each) => each.dataset.key === focused.dataset.key);
  const neighbour = controls(rows()[Math.min(row, rows().length - 1)])[column];
  (same ?? neighbour ?? node).focus({ preventScroll: true });
}

// One notice and one button serve every panel that failed.
function showOutage() {
  const failure = document.querySelector("[data-failure]")?.dataset.failure ?? "";
  if (!failure && outage.contains(document.activeElement)) {
    document.querySelector("#page").focus({ preventScroll: true });
  }
  outage.hidden = !failure;
  outage.querySelector("p").textContent = failure;
}

function retry() {
  for (const each of document.querySelectorAll("[data-failure][aria-busy=false]")) each.refresh();
}
outage.querySelector("button").addEventListener("click", retry);
