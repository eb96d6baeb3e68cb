import { get, named } from "../api.js";
import { card, code, empty, estimate, heading, html, link, row, soft, tab, table } from "../dom.js";
import { count, counted, date, percent } from "../format.js";

const FEWEST_PROBES = 200;

export async function experiments(query) {
  const names = (await get("experiments")).experiments.map(({ name }) => name).reverse();
  if (!names.length) {
    return [heading("Experiments"), card("None is running", "An experiment compares schedulers on your own learners, by asking each a few items at random.",
      empty("To compare your app's scheduler with Recall's, send ", code('{"arms": {"present": {"external": true}, "ours": {"policy": {}}}}'),
        " to ", code("PUT /v1/experiments/trial"), "."))];
  }
  // One at a time, since a report reads all of its members' events.
  const shown = names.includes(query.name) ? query.name : names[0];
  return [
    heading("Experiments"),
    names.length > 1 && row(names.map((name) => tab(name, "experiments", { name }, name === shown))),
    report(await get(named("experiments", shown))),
  ];
}

function amount({ value, low, high }, factor = 1, signDisplay = "auto") {
  const figure = (number) => (factor * number).toLocaleString(undefined, { maximumFractionDigits: 1, signDisplay });
  return value == null ? "–" : [figure(value), low != null && high != null && soft(`${figure(low)} to ${figure(high)}`)];
}

function report({ name, cohort, started_at, probes_per_day, verdict, arms, differences, calibration }) {
  const words = { waiting: "no verdict yet", alike: "the arms are alike", different: verdict.better ? `${verdict.better} is better` : "the arms differ" };
  const scheduler = ({ external, policy }) => (external ? "scheduled by the app"
    : Object.entries(policy).map(([setting, value]) => `${setting}: ${JSON.stringify(value)}`).join(", ") || "Recall's usual policy");
  return [
    html("section", { class: "card" },
      html("h2", { class: `verdict ${verdict.state === "waiting" ? "plain" : ""}` }, `${name}: ${words[verdict.state]}`),
      html("p", {}, verdict.text),
      html("p", { class: "soft advice" }, `Since ${date(started_at, { year: "numeric" })}, for `, cohort ? link(cohort, "class", { cohort }) : "everyone",
        `. Each learner is asked ${counted(probes_per_day, "probe")} a day: items drawn at random from all that they have seen.`,
        calibration?.probes >= FEWEST_PROBES && ` On those, the model predicted ${percent(calibration.predicted)} and ${percent(calibration.observed)} were passed.`)),
    card("Arms", "Means over learners. Recall is on the probes, and items known is recall times the items seen. The 95% intervals hold however often you look.",
      table([
        ["Arm", "name", ([arm, own]) => [arm, soft(scheduler(own))]],
        ["Learners", "number", ([, arm]) => [count(arm.users), soft(`${count(arm.active_users)} stayed`)]],
        ["Probes", "number", ([, arm]) => count(arm.probes)],
        ["Recall", "", ([, arm]) => estimate(arm.recall)],
        ["Items known", "number", ([, arm]) => amount(arm.items_known)],
        ["Minutes studied", "number", ([, arm]) => amount(arm.minutes)],
        ["Known per hour", "number", ([, arm]) => amount(arm.items_known_per_hour)],
      ], Object.entries(arms), "stacked")),
    card("Differences", "The first arm less the second. Where the interval takes in 0, no difference is shown.",
      table([
        ["Arms", "name", ({ arm, versus }) => `${arm} − ${versus}`],
        ["Recall, in points", "number", (gap) => amount(gap.recall, 100, "exceptZero")],
        ...[["Items known", "items_known"], ["Minutes studied", "minutes"], ["Known per hour", "items_known_per_hour"]]
          .map(([title, measure]) => [title, "number", (gap) => amount(gap[measure], 1, "exceptZero")]),
      ], differences, "stacked")),
  ];
}
