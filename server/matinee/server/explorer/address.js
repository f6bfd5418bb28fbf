// The address holds the whole view, as in #users?user=7&genre=Comedy. Controls write to it, and
// everything on the page follows it, so a reload, Back and a shared link need no code of their own.

import { html } from "./dom.js";

const TYPING_PAUSE = 150; // ms
const FIXING_PAUSE = 1000; // ms, before a value that may be only half typed is called wrong

export const pageName = () => location.hash.slice(1).split("?")[0];
export const parameters = () => new URLSearchParams(location.hash.match(/\?.*/)?.[0]);
export const parameter = (name) => parameters().get(name) ?? "";

// Each of `changes` is a value or a list of them, and "" removes it. Another page starts afresh.
function address(page, changes) {
  const kept = page === pageName() ? parameters() : new URLSearchParams();
  for (const [name, values] of Object.entries(changes)) {
    const wanted = [values].flat().filter((value) => value !== "");
    if (wanted.length === 1 && kept.has(name)) kept.set(name, wanted[0]);
    else {
      kept.delete(name);
      for (const value of wanted) kept.append(name, value);
    }
  }
  return kept.size ? `#${page}?${kept}` : `#${page}`;
}

// Changes the view, as a new step for Back unless `replace`. Returns whether anything changed.
export function amend(changes, { replace = false } = {}) {
  const next = address(pageName(), changes);
  if (next === address(pageName(), {})) return false;
  history[replace ? "replaceState" : "pushState"]({ top: scrollY }, "", next);
  announce();
  return true;
}

// Calls `action` now, and whenever what `read` takes from the address changes while `node` is shown.
export function follow(node, read, action) {
  let last;
  node.dataset.follows = "";
  node.sync = () => {
    const value = read();
    if (last === (last = JSON.stringify([value]))) return;
    action(value);
  };
  node.sync();
  return node;
}

function announce() {
  for (const node of document.querySelectorAll("[data-follows]")) if (node.isConnected) node.sync();
}
addEventListener("hashchange", announce);

// A link that keeps the rest of the view. It is the current one while `current()` holds.
export function link(page, changes, { current, ...attributes }, ...content) {
  const node = html("a", attributes, content);
  return follow(
    node,
    () => [address(page, changes), current?.()],
    ([href, here]) => Object.assign(node, { href, ariaCurrent: here ? "true" : null }),
  );
}

// Ties a control to a parameter. A run of typing or sliding is one step for Back.
export function bound(name, input, initial = "") {
  let timer, written;
  input.commit = () => {
    clearTimeout(timer);
    if (!input.isConnected) return;
    const replace = written === location.hash;
    if (amend({ [name]: input.value === initial ? "" : input.value }, { replace })) {
      written = input.matches("select") ? null : location.hash;
    }
  };
  input.addEventListener("change", input.commit);
  input.addEventListener("blur", () => (written = null));
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(input.commit, input.validity.valid ? TYPING_PAUSE : FIXING_PAUSE);
  });
  return follow(
    input,
    () => parameter(name) || initial,
    (value) => input.value === value || (input.value = value),
  );
}
