// Two kinds of plot, in SVG. Positions are percentages, so they fit any width with no redrawing.

import { html, svg } from "./dom.js";

// Round ticks that cover the values, and the place of a value between the first and the last.
function axis(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1);
  const ticks = Array.from({ length: count + 1 }, (_, n) =>
    Number(((first + n) * step).toPrecision(6)),
  );
  return { ticks, share: (value) => (value - ticks[0]) / (count * step) };
}

const percent = (share) => `${100 * share}%`;

// A row for each { label, value, low, high, kind }: a dot with its interval, or a bar from zero.
export function estimates(
  rows,
  { bars = false, fromZero = true, top, format = (v) => v.toFixed(3), tick = String },
) {
  const ROW = bars ? 30 : 36;
  const bottom = rows.length * ROW;
  const least = fromZero ? 0 : Math.min(...rows.map(({ low }) => low));
  const { ticks, share } = axis(least, top ?? Math.max(...rows.map(({ high }) => high)));
  const x = (value) => percent(share(value));
  const grid = ticks.map((at) => [
    svg("line", { class: "grid", x1: x(at), x2: x(at), y1: 0, y2: bottom }),
    svg("text", { class: "tick", x: x(at), y: bottom + 17, "text-anchor": "middle" }, tick(at)),
  ]);
  const margin = { x: "100%", dx: 90, "text-anchor": "end" };
  const range = (low, high) => `${format(low)}–${format(high)}`;
  const marks = rows.map(({ label, value, low, high, kind }, place) => {
    const y = (place + 0.5) * ROW;
    return svg(
      "g",
      { class: `mark ${kind}` },
      svg("text", { x: -92, y: y + 4 }, label),
      bars
        ? svg("rect", { x: 0, y: y - 7, width: x(value), height: 14, rx: 2 })
        : [
            svg("line", { x1: x(low), x2: x(high), y1: y, y2: y }),
            svg("circle", { cx: x(value), cy: y, r: 5 }),
          ],
      svg("text", { ...margin, y: bars ? y + 4 : y - 2 }, format(value)),
      !bars && svg("text", { ...margin, class: "tick", y: y + 12 }, range(low, high)),
    );
  });
  const spoken = rows.map(
    ({ label, value, low, high }) =>
      `${label}: ${format(value)}${bars ? "" : `, from ${format(low)} to ${format(high)}`}`,
  );
  const attributes = { height: bottom + 24, role: "img", "aria-label": spoken.join("; ") };
  return html("div", { class: "plot estimates" }, svg("svg", attributes, grid, marks));
}

// A line for each { label, values, kind }, with a value for each epoch. `kept` counts from 0.
export function curves(series, kept) {
  const HEIGHT = 190;
  const all = series.flatMap(({ values }) => values);
  const count = series[0].values.length;
  const { ticks, share } = axis(Math.min(...all), Math.max(...all));
  const x = (epoch) => percent((epoch + 0.5) / count);
  const y = (value) => HEIGHT * (1 - share(value));
  const grid = ticks.map((at) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(at), y2: y(at) }),
    svg("text", { class: "tick", x: -8, y: y(at) + 4, "text-anchor": "end" }, String(at)),
  ]);
  const epochs = series[0].values.map(
    (_, n) =>
      n % Math.ceil(count / 8) === 0 &&
      svg("text", { class: "tick", x: x(n), y: HEIGHT + 18, "text-anchor": "middle" }, `${n + 1}`),
  );
  const lines = series.map(({ values, kind }) =>
    svg(
      "g",
      { class: `mark ${kind}` },
      values.map((value, n) => [
        n && svg("line", { x1: x(n - 1), y1: y(values[n - 1]), x2: x(n), y2: y(value) }),
        svg("circle", { cx: x(n), cy: y(value), r: 3.5 }, svg("title", {}, value.toFixed(3))),
      ]),
    ),
  );
  const best = [
    svg("line", { class: "kept", x1: x(kept), x2: x(kept), y1: 0, y2: HEIGHT }),
    svg("text", { class: "tick", x: x(kept), y: -6, "text-anchor": "middle" }, "kept"),
  ];
  const spoken = series.map(
    ({ label, values }) => `${label}: ${values.map((v) => v.toFixed(2)).join(", ")}`,
  );
  const attributes = { height: HEIGHT + 24, role: "img", "aria-label": spoken.join("; ") };
  return [
    html("div", { class: "plot curves" }, svg("svg", attributes, grid, epochs, best, lines)),
    legend(series),
  ];
}

export const legend = (entries) =>
  html(
    "ul",
    { class: "legend" },
    entries.map(({ label, kind }) => html("li", { class: kind }, label)),
  );
