// Shows the page that the address names, or asks for a key.

import { call, hasKey, setKey } from "./api.js";
import { card, field, html, panel } from "./dom.js";
import experiment from "./experiment.js";
import films from "./films.js";
import model from "./model.js";
import users from "./users.js";
import visitor from "./visitor.js";

const PAGES = { films, users, visitor, model, experiment };

async function show() {
  const [asked, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(PAGES, asked) ? asked : "films";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash.startsWith(`#${name}`) ? "page" : null;
    if (!tab.ariaCurrent) continue;
    tab.hash = query ? `${name}?${query}` : name; // so that the tab comes back to this place
    document.title = `${tab.textContent} · Matinee`;
  }
  let facts;
  try {
    facts = await call("GetModel");
  } catch (error) {
    if (error.status === "UNAUTHENTICATED") return keyForm();
    throw error;
  }
  document.querySelector("#source").textContent = facts.simulated
    ? "Simulated ratings"
    : facts.data_name;
  return PAGES[name](facts, new URLSearchParams(query));
}

function keyForm() {
  const input = html("input", {
    type: "password",
    required: "",
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
    "data-key": "key",
  });
  const submit = (event) => {
    event.preventDefault();
    setKey(input.value.trim());
    page.refresh();
  };
  return html(
    "div",
    { class: "gate" },
    card(
      "This server needs a key",
      "A read key is enough. It is kept in this tab, and sent only to this server.",
      html(
        "form",
        { class: "controls", onsubmit: submit },
        field("API key", input),
        html("button", {}, "Unlock"),
      ),
      hasKey() && html("p", { class: "failure", role: "alert" }, "That key is not known."),
    ),
  );
}

const page = panel(show);
document.querySelector("main").replaceChildren(page);

// A page fills in after it is shown, which is too late for the browser's own scroll restoration.
history.scrollRestoration = "manual";
addEventListener("scrollend", () => {
  if (page.ariaBusy === "false") history.replaceState({ top: scrollY }, "");
});
addEventListener("hashchange", async () => {
  const top = history.state?.top ?? 0;
  await page.refresh();
  while (page.querySelector("[aria-busy=true]")) await new Promise(requestAnimationFrame);
  scrollTo({ top });
});
