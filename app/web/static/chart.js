// Charts in SVG, drawn again whenever their width changes.

import { html, svg } from "./dom.js";
import { DAY, count, date, percent } from "./format.js";

const MARGIN = { left: 42, right: 18, top: 16, bottom: 24 };

export const evenly = (low, high, steps) =>
  Array.from({ length: steps + 1 }, (_, step) => low + ((high - low) * step) / steps);

/** An axis is { low, high, ticks(room), label(value) }. `marks(x, y)` gives the elements. */
export function chart(description, across, up, marks) {
  const box = html("div", { class: "chart", role: "img", "aria-label": description });
  new ResizeObserver(([{ contentRect: { width, height } }]) => {
    if (!width) return;
    const scale = ({ low, high }, from, to) => (value) =>
      from + ((value - low) / (high - low)) * (to - from);
    const x = scale(across, MARGIN.left, width - MARGIN.right);
    const y = scale(up, height - MARGIN.bottom, MARGIN.top);
    const rows = up.ticks(5).map((tick) => [
      svg("line", { class: "grid", x1: x(across.low), x2: x(across.high), y1: y(tick), y2: y(tick) }),
      svg("text", { x: MARGIN.left - 7, y: y(tick) + 4, "text-anchor": "end" }, up.label(tick)),
    ]);
    const columns = across.ticks(Math.max(2, Math.floor(width / 110))).map((tick) =>
      svg("text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, across.label(tick)));
    box.replaceChildren(svg("svg", { width, height }, rows, columns, marks(x, y)));
  }).observe(box);
  return box;
}

/** From a round figure at or below the lowest value, up to 100%. */
export function recallAxis(values) {
  const lowest = values.reduce((a, b) => Math.min(a, b), 1);
  const low = [0.8, 0.6, 0.4, 0.2].find((floor) => floor <= lowest) ?? 0;
  return { low, high: 1, ticks: () => evenly(low, 1, 4), label: percent };
}

/** Positions are indexes into `days`. */
export function dayAxis(days) {
  const ticks = (room) => [...days.keys()].filter((n) => n % Math.ceil(days.length / room) === 0);
  const year = Date.parse(days.at(-1).date) - Date.parse(days[0].date) > 300 * DAY ? "numeric" : undefined;
  return { low: -0.5, high: days.length - 0.5, ticks, label: (n) => date(days[n].date, { year }) };
}

export function dailyBars(description, days, value, detail) {
  const most = Math.max(4, ...days.map(value));
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const high = 4 * unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((step) => (step * unit) % 1 === 0 && 4 * step * unit >= most);
  const up = { low: 0, high, ticks: () => evenly(0, high, 4), label: (n) => (high >= 1e4 ? `${n / 1e3}k` : count(n)) };
  return chart(description, dayAxis(days), up, (x, y) => days.map((day, n) => {
    const size = { width: x(0.76) - x(0), height: y(0) - y(value(day)) };
    return svg("rect", { class: "bar", x: x(n - 0.38), y: y(value(day)), rx: 1.5, ...size },
      svg("title", {}, `${date(day.date, { year: "numeric" })}: ${detail(day)}`));
  }));
}

export const line = (kind, points) => svg("polyline", { class: kind, points: points.join(" ") });

export const dot = (kind, cx, cy, title, r = 3) =>
  svg("circle", { class: `dot ${kind}`, cx, cy, r }, svg("title", {}, title));

/** Each entry is [label, the class of a line or dot]. */
export function legend(...entries) {
  const sample = (kind) => kind.startsWith("dot")
    ? svg("circle", { class: kind, cx: 9, cy: 5, r: 3.5 })
    : line(kind, [[0, 5], [18, 5]]);
  return html("div", { class: "legend" }, entries.filter(Boolean).map(([label, kind]) =>
    html("span", {}, svg("svg", { "aria-hidden": "true" }, sample(kind)), label)));
}
