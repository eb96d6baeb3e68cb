import { get } from "../api.js";
import { chart, dailyBars, dayAxis, dot, evenly, legend, line, recallAxis } from "../chart.js";
import { card, empty, figures, heading, html, pair, soft, svg, table, tags } from "../dom.js";
import { count, date, percent } from "../format.js";

const FEWEST_REVIEWS = 5; // fewer say too little to plot

export async function overview() {
  const [service, models] = await Promise.all([get("overview"), get("models")]);
  const { days, calibration } = service;
  const period = [days[0], days.at(-1)].map((day) => day && date(day.date, { year: "numeric" }));
  const nothing = () => empty("No reviews yet. Post an event, or run recall import.");
  return [
    heading("Overview", days.length > 0 && soft(period.join(" to "))),
    figures(
      [count(service.users), "learners"],
      [count(service.items), "items"],
      [count(service.events), "events"],
      [calibration ? `${(100 * calibration.error).toFixed(1)}%` : "–", "calibration error"]),
    pair(
      card("Activity", "Reviews and study events each day, in UTC.", days.length ? activity(days) : nothing()),
      card("Promised and observed recall", "What the active model expected when each review was scheduled.",
        promises(days) ?? nothing())),
    pair(
      card(`Calibration of version ${service.model_version}`, calibration &&
        `${count(calibration.reviews)} recent reviews, of which ${count(calibration.unseen_reviews)} came after the fit.`,
        calibration ? calibrationChart(calibration.bins) : nothing()),
      versions(models)),
  ];
}

const activity = (days) => dailyBars("Events each day", days, (day) => day.events,
  (day) => `${count(day.events)} events, ${count(day.learners)} learners`);

function promises(days) {
  const shown = days.map((day, n) => ({ ...day.promise, n, date: day.date }))
    .filter(({ reviews }) => reviews >= FEWEST_REVIEWS);
  if (!shown.length) return null;
  const up = recallAxis(shown.flatMap(({ predicted, observed }) => [predicted, observed.value]));
  return [
    chart("Promised and observed recall each day", dayAxis(days), up, (x, y) => [
      shown.map(({ n, observed: { low, high } }) =>
        line("whisker", [[x(n), y(Math.max(low, up.low))], [x(n), y(high)]])),
      line("line", shown.map(({ n, predicted }) => [x(n), y(predicted)])),
      shown.map((day) => dot("warm", x(day.n), y(day.observed.value), `${date(day.date)}: ${compared(day)}`, 2.5)),
    ]),
    legend(["promised", "line"], ["observed, with 95% interval", "dot warm"]),
  ];
}

const compared = ({ predicted, observed, reviews }) =>
  `${percent(predicted)} predicted, ${percent(observed.value)} observed in ${count(reviews)} reviews`;

function calibrationChart(all) {
  const bins = all.filter(({ reviews }) => reviews >= FEWEST_REVIEWS);
  const axis = { low: 0, high: 1, ticks: () => evenly(0, 1, 4), label: percent };
  return [
    chart("Observed against predicted recall", axis, axis, (x, y) => {
      const edge = (side) => bins.map((bin) => [x(bin.predicted), y(bin.observed[side])]);
      return [
        svg("polygon", { class: "band", points: [...edge("low"), ...edge("high").reverse()].join(" ") }),
        line("guide", [[x(0), y(0)], [x(1), y(1)]]),
        line("line", edge("value")),
        bins.map((bin) => dot("", x(bin.predicted), y(bin.observed.value), compared(bin))),
      ];
    }),
    legend(["observed (up) against predicted (across), 95% band", "line"], ["perfect", "guide"]),
  ];
}

function versions({ models, rollback_holds, users_waiting, fits: [fit] }) {
  const loss = ({ scores }, field) => scores.held_out?.[field].toFixed(3) ?? "–";
  const notes = [
    fit && `Latest fit: ${fit.message ?? fit.state}.`,
    rollback_holds && "A rollback holds.",
    users_waiting > 0 && `${count(users_waiting)} learners are still to be updated.`,
  ];
  return card("Model versions", "Log loss is on held-out reviews, beside the version it challenged; lower is better.",
    html("div", { class: "tall" }, table([
      ["Version", "", (model) => [`${model.version} `, tags(model.active ? ["active"] : [])]],
      ["Made", "optional", (model) => date(model.created_at)],
      ["Events", "number", (model) => (model.events ? count(model.events) : "defaults")],
      ["Log loss", "number", (model) => loss(model, "log_loss")],
      ["Against", "number", (model) => loss(model, "active_log_loss")],
    ], models.toReversed())),
    soft(notes.filter(Boolean).join(" ")));
}
