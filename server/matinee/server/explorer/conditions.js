// Conditions on attributes. Each is a parameter of the address, as in any_of.certificate=G,PG.

import { amend, parameters } from "./address.js";
import { call, Mistake } from "./api.js";
import { field, form, html, option } from "./dom.js";
import { panel } from "./panel.js";

const TESTS = { any_of: "is one of", none_of: "is none of", min: "is at least", max: "is at most" };
const RANGES = ["min", "max"];
const SAMPLED = 100; // popular films, whose values are given as examples
const EXAMPLES = 8;

const chosen = () =>
  [...parameters()].flatMap(([key, text]) => {
    const [, test, attribute] = key.match(/^(\w+)\.(.+)$/s) ?? [];
    return Object.hasOwn(TESTS, test) ? { key, test, attribute, text } : [];
  });

export const conditions = () =>
  chosen().map(({ test, attribute, text }) => ({
    attribute,
    [test]: RANGES.includes(test) ? limit(attribute, text) : values(text),
  }));

// As in the command line, a value that holds a comma goes in double quotes.
const values = (text) =>
  [...text.matchAll(/\s*"([^"]*)"|[^,]+/g)]
    .map(([bare, quoted]) => quoted ?? bare.trim())
    .filter(Boolean);

function limit(attribute, text) {
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new Mistake(`the limit on ${attribute} must be a number, and not “${text}”`);
}

// The conditions in force, each with a button that takes it off.
export function conditionList() {
  const chip = ({ key, test, attribute, text }) => {
    const words = `${attribute} ${TESTS[test]} ${text}`;
    const others = () =>
      parameters()
        .getAll(key)
        .filter((each) => each !== text);
    const remove = { "aria-label": `Remove: ${words}`, onclick: () => amend({ [key]: others() }) };
    return html("li", {}, words, html("button", remove, "×"));
  };
  return panel(chosen, (all) => html("ul", { class: "chips" }, all.map(chip)), {
    id: "conditions",
  });
}

export function conditionForm(attributes) {
  const attribute = html(
    "select",
    {},
    attributes.map(({ name }) => option(name)),
  );
  const test = html("select");
  const value = html("input", { required: "", pattern: ".*[^\\s,].*" });
  // It is empty until the form is first opened.
  const hint = panel(
    () => null,
    (_, node) => node.isConnected && examples(attribute.value),
    {
      class: "about",
    },
  );

  function adapt() {
    const numeric = attributes[attribute.selectedIndex].type === "number";
    const tests = Object.entries(TESTS).filter(([name]) => RANGES.includes(name) === numeric);
    test.replaceChildren(...tests.map((each) => option(...each)));
    Object.assign(value, { type: numeric ? "number" : "text", step: "any" });
    hint.refresh();
  }

  function add() {
    const key = `${test.value}.${attribute.value}`;
    amend({ [key]: [...new Set([...parameters().getAll(key), value.value.trim()])] });
    value.value = "";
  }

  attribute.addEventListener("change", adapt);
  adapt();
  return html(
    "details",
    { ontoggle: hint.refresh },
    html("summary", {}, "Add a condition on an attribute"),
    form(
      add,
      field("Attribute", attribute),
      field("Test", test),
      field("Value", value),
      html("button", {}, "Add"),
    ),
    hint,
  );
}

async function examples(name) {
  const request = { strategy: "STRATEGY_POPULAR", count: SAMPLED, attributes: [name] };
  const { results } = await call("Recommend", request);
  const found = new Set(results.flatMap(({ movie }) => movie.attributes?.[name] ?? []));
  const written = [...found]
    .slice(0, EXAMPLES)
    .map((each) => (/,/.test(each) ? `"${each}"` : each));
  return found.size && `Some values: ${written.join(", ")}`;
}
