// One memory's forgetting curve, with its reviews and its due time.

import { chart, dot, evenly, legend, line, recallAxis } from "./chart.js";
import { empty, svg } from "./dom.js";
import { DAY, date, moment, percent } from "./format.js";

const LABEL_WIDTH = 26;
const DOTS = { passed: "", missed: "warm", studied: "hollow", reset: "plain" };

const outcome = ({ action, result }) => (action ? "reset" : result == null ? "studied" : result >= 0.5 ? "passed" : "missed");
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
  const up = recallAxis([...points, ...older, ...events].map(({ recall }) => recall));

  const marks = (x, y) => {
    const placed = (part) => part.map(({ time, recall }) => [x(time), y(recall)]);
    const due = Date.parse(curve.due_at);
    const upright = (time, kind, text, height, other) => {
      const room = x(other) - x(time);
      const shift = room > 0 && room < LABEL_WIDTH + 4 ? -LABEL_WIDTH - 2 : 4; // clear of the other line
      return time >= low && time <= high && [
        svg("line", { class: kind, x1: x(time), x2: x(time), y1: y(1), y2: y(up.low) }),
        svg("text", { x: Math.min(x(time) + shift, x(high) - LABEL_WIDTH), y: y(up.low) - height }, text),
      ];
    };
    const past = points.filter(({ time }) => time <= now);
    const mark = (event) =>
      dot(DOTS[outcome(event)], x(event.time), y(event.recall), `${moment(event.time)}: ${outcome(event)} at ${percent(event.recall)}`, 4);
    return [
      svg("polygon", { class: "band", points: [[x(low), y(up.low)], ...placed(points), [x(high), y(up.low)]].join(" ") }),
      upright(now, "guide", "now", 20, due),
      upright(due, "due", "due", 6, now),
      line("line before", placed(older)),
      line("line", placed(past)),
      line("line future", placed(points.slice(Math.max(past.length - 1, 0)))),
      events.map(mark),
    ];
  };
  return [
    chart("Predicted recall over time", across, up, marks),
    legend(["recall", "line"], ...[...new Set(events.map(outcome))].map((word) => [word, `dot ${DOTS[word]}`]),
      older.length && ["without this answer", "line before"]),
  ];
}
