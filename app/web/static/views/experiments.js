import { get, named, orNull, put, remove } from "../api.js";
import { card, code, confirming, empty, estimate, heading, html, link, row, soft, tab } from "../dom.js";
import { count, counted, date, legible, percent } from "../format.js";
import { region } from "../region.js";
import { table } from "../table.js";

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
  const body = region();
  body.set(report(await get(named("experiments", shown)), body));
  return [
    heading("Experiments"),
    names.length > 1 && row(names.map((name) => tab(legible(name), "experiments", { name }, name === shown))),
    body.element,
  ];
}

function amount({ value, low, high }, factor = 1, signDisplay = "auto") {
  const figure = (number) => (factor * number).toLocaleString(undefined, { minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay });
  return value == null ? "–" : [figure(value), low != null && high != null && soft(`${figure(low)} to ${figure(high)}`)];
}

const settingsOf = (policy) => Object.entries(policy).map(([setting, value]) => `${setting}: ${JSON.stringify(value)}`).join(", ");

/** Ending an experiment sends its learners back to the usual policy, so a winner has to be made that first. */
function whatNext({ name, cohort, verdict: { state, better }, arms }, body) {
  const policy = better && arms[better].policy;
  const settings = policy && settingsOf(policy);
  const advice = settings ? `Make its settings (${settings}) the service's policy. Ending it without that sends everyone back to the old ones.`
    : policy ? "The usual policy won, so there is nothing to adopt. Have your app follow Recall's queue for everyone, and end the experiment."
    : better ? `Your app schedules ${better} itself. Have it schedule everyone that way, and end the experiment.`
    : state === "alike" ? "Keep whichever is simpler or takes fewer minutes, and end the experiment."
    : state === "different" ? "No arm is better in every way. Choose by the differences below, or let it run on."
    : "Let it run: looking often does no harm.";
  const end = (adopted) => () => body.load(async () => {
    if (adopted) await put("policy", policy);
    await orNull(remove(named("experiments", name))); // a retry finds it gone
    return card(`${legible(name)} has ended`, null, html("p", {}, adopted
      ? `The service's policy now has ${settings}. A tag's or a learner's own settings still come first.` : "Its learners are back on their usual policy."));
  });
  const choices = region(html("div", { class: "row" }));
  const offer = () => choices.set([
    settings && confirming("Adopt and end", `These settings will hold for every learner${cohort ? `, not only ${cohort}` : ""}, and this report will be deleted.`,
      end(true), choices, offer, { class: "main" }),
    confirming("End the experiment", "This report will be deleted. The learners' events stay.", end(false), choices, offer),
  ]);
  offer();
  return card("What next", advice, choices.element);
}

function report(experiment, body) {
  const { name, cohort, started_at, probes_per_day, verdict, arms, differences, calibration } = experiment;
  const words = { waiting: "no verdict yet", alike: "the arms are alike", different: verdict.better ? `${verdict.better} is better` : "the arms differ" };
  const scheduler = ({ external, policy }) => (external ? "scheduled by the app" : settingsOf(policy) || "Recall's usual policy");
  return [
    html("section", { class: "card" },
      html("h2", { class: `verdict ${verdict.state === "waiting" ? "plain" : ""}` }, `${legible(name)}: ${words[verdict.state]}`),
      html("p", {}, verdict.text),
      html("p", { class: "soft advice" }, `Since ${date(started_at, { year: "numeric" })}, for `, cohort ? link(legible(cohort), "class", { cohort }) : "everyone",
        `. Each learner is asked ${counted(probes_per_day, "probe")} a day: items drawn at random from all that they have seen.`,
        calibration?.probes >= FEWEST_PROBES && ` On those, the model predicted ${percent(calibration.predicted)} and ${percent(calibration.observed)} were passed.`)),
    whatNext(experiment, body),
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
    card("Differences", "The first arm less the second. Where the interval takes in 0, the difference may be chance.",
      table([
        ["Arms", "name", ({ arm, versus }) => `${arm} − ${versus}`],
        ["Recall, in points", "number", (gap) => amount(gap.recall, 100, "exceptZero")],
        ...[["Items known", "items_known"], ["Minutes studied", "minutes"], ["Known per hour", "items_known_per_hour"]]
          .map(([title, measure]) => [title, "number", (gap) => amount(gap[measure], 1, "exceptZero")]),
      ], differences, "stacked")),
  ];
}
