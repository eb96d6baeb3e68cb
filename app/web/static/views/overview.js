import { get } from "../api.js";
import { chart, dailyBars, dayAxis, dot, legend, line, recallAxis } from "../chart.js";
import { card, code, empty, figures, heading, html, link, pair, soft } from "../dom.js";
import { count, counted, date, fromNow, plural, sum } from "../format.js";
import { following, isFitted } from "./following.js";
import { FEWEST_TO_PLOT, compared, verdict } from "./verdict.js";

export async function overview() {
  const { progress, body } = await following(async (models) => {
    const [service, suspects] = await Promise.all([
      get("overview", { skip_empty: true }), get("items", { suspect: true, retired: false, limit: 1 })]);
    if (!service.events) return firstSteps();
    const { days } = service;
    const active = models.models.find((each) => each.active);
    const period = [days[0], days.at(-1)].map((day) => day && date(day.date, { year: "numeric" })).join(" to ");
    return [
      figures(
        [count(service.users), plural(service.users, "learner")], [count(service.items), plural(service.items, "item")],
        [count(service.events), `${plural(service.events, "event")} stored`, "undone ones included"],
        isFitted(active) ? [fromNow(active.created_at), "model fitted"] : ["defaults", "model not yet fitted"]),
      models.rollback_holds && html("p", { class: "notice" }, `A rollback holds version ${active.version} in use, so no new fit takes over.`,
        link("Release it", "model")),
      suspects.total > 0 && html("p", { class: "notice" }, `${counted(suspects.total, "item")} may be broken.`,
        link("See why", "items", { show: "suspect" })),
      verdict(service, active),
      days.length > 0 && pair(
        card("Activity", `Reviews and study events, ${period} (UTC). Days with none are left out.`,
          dailyBars("Events each day", days, (day) => day.events, (day) => `${counted(day.events, "event")}, ${counted(day.learners, "learner")}`)),
        card("Pass rate on repeats", "Beside what this model expects. It learnt from the days before its fit, so those prove little.", repeats(days))),
    ];
  });
  return [heading("Overview", progress), body];
}

const firstSteps = () => card("Nothing has been recorded yet", "Recall predicts from the first event, and fits itself to your learners as their events come in.",
  html("ol", {},
    html("li", {}, "Post an event to ", code("/v1/events"), ", as the ", html("a", { href: "../docs" }, "API docs"), " show."),
    html("li", {}, "Or bring a history: ", code("recall import FILE"), " reads CSV, Excel, Anki and more."),
    html("li", {}, "Or look around a simulated school first: ", code("recall demo --port 8001"), ".")),
  soft("Then open this page again."));

function repeats(days) {
  const all = days.map((day, n) => ({ reviews: 0, ...day.promise, n, date: day.date }));
  const shown = all.filter(({ reviews }) => reviews >= FEWEST_TO_PLOT);
  if (!shown.length) {
    return empty(sum(all, (day) => day.reviews)
      ? `No day has ${FEWEST_TO_PLOT} repeats yet, and fewer say too little to plot.`
      : "There are no repeats yet: nobody has come back to an item after a break, so nothing shows forgetting.");
  }
  const up = recallAxis(shown.flatMap(({ predicted, observed }) => [predicted, observed.value]));
  return [
    chart("Expected and observed recall each day", dayAxis(days), up, (x, y) => [
      shown.map(({ n, observed: { low, high } }) => line("whisker", [[x(n), y(Math.max(low, up.low))], [x(n), y(high)]])),
      line("line", shown.map(({ n, predicted }) => [x(n), y(predicted)])),
      shown.map(({ n, predicted }) => dot("", x(n), y(predicted), "", 1.5)),
      shown.map((day) => dot("warm", x(day.n), y(day.observed.value), `${date(day.date)}: ${compared(day.predicted, day.observed.value, day.reviews)}`, 2.5)),
    ]),
    legend(["expected", "line"], ["passed, with 95% interval", "dot warm"]),
  ];
}
