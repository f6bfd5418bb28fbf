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

export const present = (children) => [children].flat(Infinity).filter(Boolean);

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const empty = (text) => html("p", { class: "empty" }, text);
export const problem = (text) => html("p", { class: "failure", role: "alert" }, text);
export const option = (value, label = value) => html("option", { value }, label);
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

// A list of [name, value] pairs.
export const definitions = (entries, attributes) =>
  html(
    "dl",
    attributes,
    entries.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );

export const form = (submit, ...content) =>
  html(
    "form",
    {
      class: "controls",
      onsubmit(event) {
        event.preventDefault();
        submit();
      },
    },
    content,
  );
