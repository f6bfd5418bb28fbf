// One user's history, beside each strategy's list or their home page.

import { amend, follow, link, parameter, parameters } from "./address.js";
import { batchRecommend } from "./api.js";
import { conditionForm, conditionList } from "./conditions.js";
import { card, empty, field, form, html, intro } from "./dom.js";
import { filterControls, narrowing } from "./filters.js";
import { historyCard, loadHistory } from "./history.js";
import { homePage } from "./home.js";
import { list, reason, row } from "./lists.js";
import { panel } from "./panel.js";
import { STRATEGIES } from "./strategies.js";

const switchTo = (user) => ({ user, films: "", cited: "" }); // The filters stay.

export default function users(facts) {
  const [first = ""] = facts.example_user_ids;
  if (!parameter("user")) amend({ user: first }, { replace: true });
  let revealed = "";

  // The history and the lists are loaded together, so they cannot fall out of step.
  async function load() {
    const user_id = parameter("user") || first;
    if (!user_id) return empty("There are no users.");
    const { diversity, filter } = narrowing();
    const attributes = facts.attributes
      .map(({ name }) => name)
      .filter((name) => filter.conditions.some(({ attribute }) => attribute === name));
    const request = { user_id, diversity, filter, attributes, explain: true };
    const past = await loadHistory(user_id);
    const lists = await (parameter("view") === "home"
      ? homePage(request, draw, past, facts)
      : comparison(request, draw));
    lists.tabIndex = -1;
    const skip = html(
      "button",
      { class: "skip", onclick: () => lists.focus() },
      "Skip the history",
    );
    return [skip, html("div", { class: "compare" }, historyCard(past), lists)];
  }

  const draw = (result) => row(result.movie, { note: result.reason && reason(result, reveal) });
  const view = panel(() => String(parameters()), load);
  const show = (changes) => amend(changes) || view.refresh();

  function reveal(cited) {
    revealed = "";
    show({ cited });
  }

  view.addEventListener("drawn", () => {
    const typing = document.activeElement.matches("input, select");
    if (revealed !== parameter("cited") && !typing) view.querySelector(".cited")?.focus();
    revealed = parameter("cited");
  });
  return [
    intro("Users", "What one person has done, beside what Matinee offers them."),
    html(
      "div",
      { class: "toolbar" },
      picker(facts.example_user_ids, show),
      filterControls(facts.genres),
    ),
    html(
      "div",
      { class: "toolbar narrowing" },
      tabs(),
      conditionList(),
      facts.attributes.length && conditionForm(facts.attributes),
    ),
    view,
  ];
}

function picker(examples, show) {
  const input = html("input", { required: "", pattern: ".*\\S.*", maxlength: 256 });
  follow(
    input,
    () => parameter("user"),
    (user) => (input.value = user),
  );
  const example = (user) =>
    link("users", switchTo(user), { current: () => parameter("user") === user }, user);
  return form(
    () => show(switchTo(input.value.trim())),
    field("User id", input),
    html("button", {}, "Show"),
    examples.length && html("div", { class: "chips" }, "or try", examples.map(example)),
  );
}

function tabs() {
  const tab = (view, label) =>
    link(
      "users",
      { view },
      { current: () => (parameter("view") === "home") === (view === "home") },
      label,
    );
  return html("div", { class: "tabs" }, tab("", "Strategies"), tab("home", "Home page"));
}

async function comparison(request, draw) {
  const strategies = Object.values(STRATEGIES);
  const lists = await batchRecommend(strategies.map(([, strategy]) => ({ ...request, strategy })));
  const cards = strategies.map(([title, , about], place) =>
    card(title, about, list(lists[place].map(draw), "No unseen film passes these filters.")),
  );
  return html("div", { id: "lists" }, cards);
}
