// What is being served, and what the build measured of it.

import { bound, parameter } from "./address.js";
import { Mistake } from "./api.js";
import { card, definitions, empty, field, html, intro, option } from "./dom.js";
import { panel } from "./panel.js";
import { curves, estimates, legend } from "./plots.js";
import { STRATEGIES } from "./strategies.js";
import { count, moment, number, percent } from "./words.js";

const METRICS = {
  ndcg: [
    "NDCG@10",
    "(normalized discounted cumulative gain) scores a list of ten by how near the top it puts the films that the user went on to choose: 1 if they come first, and 0 if none is there.",
  ],
  recall: [
    "Recall@10",
    "is the share of the films that a user went on to choose which were in their list of ten.",
  ],
  hit_rate: [
    "Hit rate@10",
    "is the share of users whose list of ten had a film that they went on to choose.",
  ],
};
const PROTOCOLS = { next: "The next film of a session", cutoff: "When users come back" };
const KINDS = { default: "ours", neural: "part", "user-cf": "part" }; // the rest are baselines

export default function model(facts) {
  const metrics = (protocol, metric) =>
    facts.quality
      .filter((each) => each.protocol === protocol && each.metric === metric)
      .map((each) => ({
        ...each,
        label: STRATEGIES[each.strategy]?.[0] ?? each.strategy.replace("movie", "Film's"),
        kind: KINDS[each.strategy] ?? "baseline",
      }));
  const simulated = "These ratings are simulated, so no metric here says anything of real viewers.";
  const errors = metrics("rating", "rmse");
  return [
    intro(
      "Model",
      facts.simulated
        ? simulated
        : "What is being served, and how it did on data that it had not seen.",
    ),
    sizes(facts),
    lists(metrics),
    html(
      "div",
      { class: "plots" },
      training(facts.training),
      errors.length &&
        card(
          "Predicted ratings",
          `RMSE on ${count(errors[0].sample_size, "held-out rating")}: the typical error, with its 95% interval. Lower is better.`,
          estimates(errors, { fromZero: false }),
        ),
    ),
  ];
}

function sizes(facts) {
  const entries = [
    ["Version", facts.model_version],
    ["Built", moment(facts.build_time)],
    ["Users", number(facts.user_count)],
    ["Films", number(facts.movie_count)],
    [facts.watches_only ? "User–film pairs" : "Ratings", number(facts.rating_count)],
    ["Writes since", number(facts.pending_event_count)],
    ...Object.entries(facts.search_recalls).map(([name, value]) => [
      `Recall, ${name}`,
      value.toFixed(3),
    ]),
  ];
  return definitions(entries, { class: "card sizes" });
}

function lists(metrics) {
  const measured = Object.entries(PROTOCOLS).filter(
    ([protocol]) => metrics(protocol, "ndcg").length,
  );
  if (!measured.length)
    return empty("No quality metrics: there was too little data to hold any out.");
  const options = Object.entries(METRICS).map(([value, [label]]) => option(value, label));
  const choice = bound("metric", html("select", {}, options), "ndcg");
  const plots = panel(
    () => parameter("metric") || "ndcg",
    (metric) => {
      if (!Object.hasOwn(METRICS, metric)) throw new Mistake(`there is no measure “${metric}”`);
      const [label, meaning] = METRICS[metric];
      const cards = measured.map(([protocol, title]) => {
        const rows = metrics(protocol, metric);
        return [
          card(
            title,
            `${label} for ${count(rows[0].sample_size, "held-out user")}, with 95% intervals.`,
            verdict(rows),
            estimates(rows, {}),
          ),
          card(
            "Catalogue coverage",
            `${title}: the share of all films in anyone's ten.`,
            estimates(metrics(protocol, "coverage"), {
              bars: true,
              top: 1,
              format: percent,
              tick: percent,
            }),
          ),
        ];
      });
      return [html("p", { class: "meaning" }, `${label} ${meaning} Higher is better.`), cards];
    },
    { class: "plots" },
  );
  const unmeasured = Object.entries(PROTOCOLS)
    .filter(([protocol]) => !metrics(protocol, "ndcg").length)
    .map(([, title]) =>
      html("p", { class: "about" }, `${title}: too few held-out users to measure.`),
    );
  const key = legend([
    { label: "Served by default", kind: "ours" },
    { label: "One of its parts", kind: "part" },
    { label: "Baseline", kind: "baseline" },
  ]);
  return [html("div", { class: "controls" }, field("Measure", choice), key), plots, unmeasured];
}

// A win or a loss is claimed only where the two intervals do not overlap.
function verdict(rows) {
  const [ours, popular] = ["default", "popular"].map((name) =>
    rows.find(({ strategy }) => strategy === name),
  );
  const scores = `${ours.value.toFixed(3)} against ${popular.value.toFixed(3)}`;
  let text = `The model is not clearly better or worse than popularity: ${scores}, and the intervals overlap.`;
  if (ours.low > popular.high) text = `The model beats popularity: ${scores}.`;
  if (ours.high < popular.low) text = `The model does worse than popularity: ${scores}.`;
  return html("p", { class: "verdict" }, text);
}

function training(epochs) {
  const series = [
    { label: "Training data", kind: "part", values: epochs.map((each) => each.loss) },
    { label: "Held-out data", kind: "ours", values: epochs.map((each) => each.held_out_loss) },
  ].filter(({ values }) => values[0] !== undefined);
  return card(
    "Training",
    "The network's loss after each epoch. The best epoch is kept, and then fine-tuned on all data.",
    curves(
      series,
      epochs.findIndex((each) => each.kept),
    ),
  );
}
