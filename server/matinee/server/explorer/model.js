// What is being served, and what the build measured of it.

import { card, empty, field, html, intro, number, panel } from "./dom.js";
import { curves, estimates, legend } from "./plots.js";
import { STRATEGIES } from "./strategies.js";

const METRICS = { ndcg: "NDCG@10", recall: "Recall@10", hit_rate: "Hit rate@10" };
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
        : "What is being served, and how it did on ratings that it had not seen.",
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
          `RMSE on ${number(errors[0].sample_size)} held-out ratings, with 95% intervals. Lower is better.`,
          estimates(errors, { fromZero: false }),
        ),
    ),
  ];
}

function sizes(facts) {
  const built = new Date(facts.build_time).toLocaleString("en-GB", {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const entries = [
    ["Version", facts.model_version],
    ["Built", built],
    ["Users", number(facts.user_count)],
    ["Films", number(facts.movie_count)],
    [facts.watches_only ? "Users × films" : "Ratings", number(facts.rating_count)],
    ["Writes since", number(facts.pending_event_count)],
    ...Object.entries(facts.search_recalls).map(([name, value]) => [
      `Recall, ${name}`,
      value.toFixed(3),
    ]),
  ];
  const tile = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "card sizes" }, entries.map(tile));
}

function lists(metrics) {
  const measured = Object.entries(PROTOCOLS).filter(
    ([protocol]) => metrics(protocol, "ndcg").length,
  );
  if (!measured.length)
    return empty("No quality metrics: there was too little data to hold any out.");
  const options = Object.entries(METRICS).map(([value, label]) => html("option", { value }, label));
  const metric = html("select", { onchange: () => plots.refresh() }, options);
  const share = (value) => `${Math.round(100 * value)}%`;
  const plots = panel(
    async () =>
      measured.map(([protocol, title]) => {
        const rows = metrics(protocol, metric.value);
        return [
          card(
            title,
            `${METRICS[metric.value]} for ${number(rows[0].sample_size)} held-out users, with 95% intervals.`,
            estimates(rows, {}),
          ),
          card(
            "Catalogue coverage",
            `${title}: the share of all films in anyone's ten.`,
            estimates(metrics(protocol, "coverage"), {
              bars: true,
              top: 1,
              format: share,
              tick: share,
            }),
          ),
        ];
      }),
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
  return [html("div", { class: "controls" }, field("Measure", metric), key), plots, unmeasured];
}

function training(epochs) {
  const series = [
    { label: "Training ratings", kind: "part", values: epochs.map((each) => each.loss) },
    { label: "Held-out ratings", kind: "ours", values: epochs.map((each) => each.held_out_loss) },
  ].filter(({ values }) => values[0] !== undefined);
  return card(
    "Training",
    "The network's loss on the next film, by epoch. It goes on from the one kept, with every rating.",
    curves(
      series,
      epochs.findIndex((each) => each.kept),
    ),
  );
}
