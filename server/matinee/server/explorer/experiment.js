// The latest A/B test: how its arms compare, and whether there is a winner.

import { call } from "./api.js";
import { card, empty, html, intro, problem } from "./dom.js";
import { moment, number } from "./words.js";

const percent = { style: "percent", minimumFractionDigits: 1 };
const mean = { minimumFractionDigits: 3 };
const MEASURES = {
  played: ["Users who played", percent],
  plays: ["Plays a user", mean],
  finished_plays: ["Finished plays a user", mean],
  likes: ["Likes a user", mean],
  dislikes: ["Dislikes a user", mean],
  click_rate: ["Click rate of lists", percent],
};

export default async function experiment() {
  const found = await call("GetExperiment");
  if (!found.name) {
    return [
      intro("Experiment", "An A/B test of a version, a strategy or another system."),
      empty("No experiment has been started. To start one, run: matinee experiment start"),
    ];
  }
  const users = ["Users", number(found.control_users), number(found.treatment_users), "", ""];
  const headings = ["Measure", "Control", "Treatment", "Difference", "95% interval"];
  const table = html(
    "table",
    {},
    html(
      "tr",
      {},
      headings.map((text) => html("th", { scope: "col" }, text)),
    ),
    [users, ...found.measures.map(cells)].map(([label, ...values]) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, label),
        values.map((text) => html("td", {}, text)),
      ),
    ),
  );
  return [
    intro(`Experiment: ${found.name}`, summary(found)),
    found.warning && problem(found.warning),
    card(
      found.verdict,
      "The share of users who played decides. The intervals hold however often you look. pp is percentage points.",
      html("div", { class: "table", tabindex: 0 }, table),
    ),
  ];
}

function summary({ version, strategy, share, running, start_time, stop_time }) {
  const treatment = version ? `version ${version}` : strategy && `the strategy ${strategy}`;
  const period = running
    ? `Running since ${moment(start_time)}`
    : `It ran from ${moment(start_time)} to ${moment(stop_time)}`;
  const users = share.toLocaleString("en", { style: "percent", maximumFractionDigits: 2 });
  return `The treatment is ${treatment || "an outside system"}, for ${users} of the users. ${period}.`;
}

function cells({ name, control, treatment, difference, low, high }) {
  const [label, format] = MEASURES[name];
  const plain = (value) => value.toLocaleString("en", format);
  const signed = (value) =>
    value.toLocaleString("en", { ...format, signDisplay: "always" }).replace("%", "\u00a0pp");
  const interval = low === undefined ? "" : `${signed(low)} to ${signed(high)}`;
  return [label, plain(control), plain(treatment), signed(difference), interval];
}
