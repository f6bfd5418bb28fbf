// Building the page. Text only ever goes in as text nodes, so no title can become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => [children].flat(Infinity).filter(Boolean);

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const link = (page, parameters) => `#${page}?${new URLSearchParams(parameters)}`;
export const number = (value) => Number(value).toLocaleString("en");
export const empty = (text) => html("p", { class: "empty" }, text);
export const field = (label, input) => html("label", { class: "field" }, label, input);

export const intro = (title, text) =>
  html("div", { class: "intro" }, html("h1", {}, title), html("p", {}, text));

export const card = (title, about, ...content) =>
  html(
    "section",
    { class: "card" },
    html("h2", {}, title),
    about && html("p", { class: "about" }, about),
    content,
  );

export function failure(error, retry) {
  const message = error.message[0].toUpperCase() + error.message.slice(1);
  const final = ["NOT_FOUND", "INVALID_ARGUMENT"].includes(error.status);
  return html(
    "div",
    { class: "failure", role: "alert" },
    html("p", {}, `${message}.`),
    !final && html("button", { onclick: retry }, "Try again"),
  );
}

let focusKey = ""; // of the control that last had the focus when it was redrawn

// An element that shows what `load` gives. Of refreshes that overlap, only the latest counts.
// The focus goes back to the control with the same data-key, here or in a panel within.
export function panel(load, attributes = {}) {
  const node = html("div", { tabindex: -1, ...attributes });
  let latest = 0;
  node.refresh = async () => {
    const turn = ++latest;
    node.ariaBusy = "true";
    const content = await load().catch((error) => failure(error, node.refresh));
    if (turn !== latest) return;
    const inside = node.contains(document.activeElement);
    if (inside) focusKey = document.activeElement.dataset.key ?? focusKey;
    node.replaceChildren(...present(content));
    node.ariaBusy = "false";
    if (inside) node.focus({ preventScroll: true });
    if (document.activeElement.matches("div[tabindex]") && document.activeElement.contains(node)) {
      node.querySelector(`[data-key="${CSS.escape(focusKey)}"]`)?.focus({ preventScroll: true });
    }
  };
  node.refresh();
  return node;
}

export function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 120);
  };
}
