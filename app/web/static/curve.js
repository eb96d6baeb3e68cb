// One memory's forgetting curve, with its reviews and its due time.

import { chart, dot, evenly, legend, line, recallAxis } from "./chart.js";
import { empty, svg } from "./dom.js";
import { DAY, date, percent } from "./format.js";

const timed = (entries) => entries.map((entry) => ({ ...entry, time: Date.parse(entry.at) }));

/** `before` is the curve as it stood before the latest answer, to show how that moved it. */
export function curveChart(curve, before = null) {
  const [points, events] = [timed(curve.points), timed(curve.events)];
  if (!events.length || points.length < 2) return [empty("Not studied yet, so there is no curve.")];
  const [low, high, now] = [points[0].time, points.at(-1).time, Date.now()];
  const label = (time) => high - low < 3 * DAY
    ? new Date(time).toLocaleString(undefined, { weekday: "short", hour: "numeric" })
    : date(time, high - low > 500 * DAY ? { day: undefined, year: "numeric" } : {});
  const across = { low, high, label, ticks: (room) => evenly(low, high, room).slice(0, -1) };
  const older = timed(before?.points ?? []).filter(({ time }) => time >= events.at(-1).time && time <= high);
  const up = recallAxis([...points, ...older].map(({ recall }) => recall));

  const marks = (x, y) => {
    const placed = (part) => part.map(({ time, recall }) => [x(time), y(recall)]);
    const upright = (time, kind, text, height) => time >= low && time <= high && [
      svg("line", { class: kind, x1: x(time), x2: x(time), y1: y(1), y2: y(up.low) }),
      svg("text", { x: x(time) + 4, y: y(up.low) - height }, text),
    ];
    const past = points.filter(({ time }) => time <= now);
    const review = ({ time, result }) => {
      const { recall } = points.findLast((point) => point.time < time) ?? points[0];
      const [kind, word] = result == null ? ["hollow", "studied"] : result >= 0.5 ? ["", "passed"] : ["warm", "missed"];
      return dot(kind, x(time), y(recall), `${date(time)}: ${word} at ${percent(recall)}`, 4);
    };
    return [
      svg("polygon", { class: "band", points: [[x(low), y(up.low)], ...placed(points), [x(high), y(up.low)]].join(" ") }),
      upright(now, "guide", "now", 20),
      curve.due_at && upright(Date.parse(curve.due_at), "due", "due", 6),
      line("line before", placed(older)),
      line("line", placed(past)),
      line("line future", placed(points.slice(Math.max(past.length - 1, 0)))),
      events.filter(({ time }) => time >= low).map(review),
    ];
  };
  return [
    chart("Predicted recall over time", across, up, marks),
    legend(["recall", "line"], ["passed", "dot"], ["missed", "dot warm"], ["studied", "dot hollow"],
      older.length && ["without this answer", "line before"]),
  ];
}
