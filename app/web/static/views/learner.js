import { find, get, isTeacher, named } from "../api.js";
import { dailyBars } from "../chart.js";
import { curveChart } from "../curve.js";
import { badge, card, empty, estimate, figures, heading, html, link, pair, row, soft } from "../dom.js";
import { DAY, count, counted, date, folded, fromNow, itemName, legible, moment, percent, span, sum } from "../format.js";
import { region } from "../region.js";
import { pager, table } from "../table.js";
import { skillCurves } from "./skills.js";

const PAGE = 7;
const NEVER_DAYS = 36_500;

/** Why it will not come up, if so. A retired or left item keeps its due time, for when it is brought back. */
const whyNotDue = ({ retired, in_study, last_event_at, due_at, reason }) =>
  (retired ? "retired" : last_event_at && !in_study ? "left" : due_at ? null : reason.replaceAll("_", " "));
/** A leech is weak and yet not due, which looks wrong unless it is said. */
const isResting = ({ reason, due_at }) => reason === "resting" && Date.parse(due_at) > Date.now();
const dueTime = (memory) => (whyNotDue(memory) ? Number.MAX_VALUE : Date.parse(memory.due_at));
const ORDERS = {
  Weakest: (a, b) => a.recall - b.recall,
  Strongest: (a, b) => b.recall - a.recall,
  "Due first": (a, b) => dueTime(a) - dueTime(b),
};

export async function learner({ user }) {
  const profile = user && (await find(named("users", user)));
  if (!profile) return [heading("No such learner"), isTeacher()
    ? card("Nobody in your classes has that name", null, empty(link("Show your classes", "classes")))
    : card("Nobody has that name", null, empty(link("Show all learners", "learners")))];
  const [queue, forecast, activity, memories, course] = await Promise.all([
    get("queue", { user, limit: 1 }), get("forecast", { user, days: 7 }), get("activity", { user, days: 28 }), allMemories(user),
    get("skills", { user })]);
  const skills = new Set(course.skills.map(({ tag }) => tag));
  // A skill stands for its questions, which are never due.
  const cards = memories.filter(({ reason }) => reason !== "skill");
  const begun = course.skills.filter(({ status }) => status === "learnt" || status === "learning");
  const studied = [...cards.filter(({ in_study }) => in_study), ...begun.map(({ mastery }) => ({ recall: mastery.value }))];
  const planned = sum(forecast.days, (day) => day.reviews);
  return [
    heading(legible(user), row(
      profile.cohorts.map((cohort) => link(legible(cohort), "class", { cohort }, { class: "tag" })),
      !isTeacher() && link("Study as this learner", "study", { user }, { class: "button" }))),
    figures(
      [percent(studied.length ? sum(studied, (each) => each.recall) / studied.length : null), "recall now", `the mean over ${counted(studied.length, begun.length === studied.length && begun.length ? "skill" : "item")} seen`],
      [count(queue.due_count), "due now", queue.backlog_days > 1 ? `${queue.backlog_days} days' work` : `${counted(planned, "review")} planned this week`],
      [percent(memories.some(({ reviews }) => reviews) ? profile.ability.value : null), "ability", "the chance on a new item"],
      [percent(memories.some(({ reviews }) => reviews) ? profile.retention.value : null), "retention", "recall a week after a first pass"],
      [fromNow(profile.last_event_at), "last active", `a streak of ${counted(activity.streak, "day")}`]),
    ...(await skillCurves(user, course)),
    (cards.length > 0 || !skills.size) && (await memoryCurves(user, cards)),
    html("div", { class: "pair three" },
      topics(Object.entries(profile.mastery).filter(([tag]) => !skills.has(tag))),
      card("Planned this week", "Each item's next review. What a day has no room for waits for a later one.", planned === 0
        ? empty("No review is planned in the next seven days.")
        : dailyBars("Reviews each coming day", forecast.days, (day) => day.reviews,
          (day) => `${counted(day.reviews, "review")}, ${Math.ceil(day.minutes)} min`)),
      card("The last four weeks", `Reviews each day, in ${profile.timezone}.`, activity.days.every((day) => !day.reviews)
        ? empty("No reviews in that time.")
        : dailyBars("Reviews each past day", activity.days, (day) => day.reviews,
          (day) => `${counted(day.reviews, "review")}, ${percent(day.pass_rate)} right, ${Math.ceil(day.minutes)} min`))),
  ];
}

async function allMemories(user) {
  const memories = [];
  for (let cursor = "0"; cursor; ) {
    const page = await get("memories", { user, cursor, limit: 10_000 });
    memories.push(...page.memories);
    cursor = page.next_cursor;
  }
  return memories;
}

const topics = (mastery) => card("Topics, weakest first", "Mastery is the chance of answering a question from the topic now, seen or not. The bar is its 90% interval.",
  mastery.length === 0 ? empty("Topics are items' tags. This learner has met no item that has one.") : html("div", { class: "tall" }, table([
    ["Topic", "name", ([tag, { mastered }]) => [`${legible(tag)} `, mastered && badge("✓ mastered")]],
    ["Mastery", "wide", ([, value]) => estimate(value)],
  ], mastery.sort(([, a], [, b]) => a.value - b.value))));

async function memoryCurves(user, memories) {
  if (!memories.length) return card("Memories", null, empty("Nothing has been studied yet."));
  const [picture, list] = [region(html("section", { class: "card" })), region(html("div", { class: "memories" }))];
  const search = html("input", { name: "memory", placeholder: "Find a memory", "aria-label": "Find a memory", input: () => update({ offset: 0 }) });
  const state = { order: "Weakest", offset: 0, chosen: null };

  function found() {
    const wanted = folded(search.value);
    return memories.filter(({ item, label }) => folded(`${item}\n${label ?? ""}`).includes(wanted))
      .sort((a, b) => b.in_study - a.in_study || ORDERS[state.order](a, b));
  }

  function update(changes) {
    const { order, offset, chosen } = Object.assign(state, changes);
    const [rows, pick] = [found(), (memory) => choose(memory).then(() => picture.element.scrollIntoView({ block: "nearest" }))];
    list.set([
      row(Object.keys(ORDERS).map((name) =>
        html("button", { class: "small", "aria-pressed": String(name === order), click: () => update({ order: name, offset: 0 }) }, name))),
      rows.length === 0 ? empty("No memory matches.") : table([
        ["Item", "clipped", (memory) => html("button", { class: "link", name: memory.item, title: itemName(memory),
          "aria-pressed": String(memory === chosen), click: () => pick(memory) }, itemName(memory))],
        ["Recall", "number", ({ recall }) => percent(recall)],
        ["Due", "number", (memory) => whyNotDue(memory) ?? html("time", { datetime: memory.due_at, title: moment(memory.due_at) },
          isResting(memory) ? "set aside" : fromNow(memory.due_at))],
      ], rows.slice(offset, offset + PAGE)),
      rows.length > 0 && pager(offset, PAGE, rows.length, (text, to) => html("button", { click: () => update({ offset: to }) }, text)),
    ]);
  }

  function choose(memory) {
    update({ chosen: memory });
    const { reviews, misses, half_life_days: days } = memory;
    const halfLife = !memory.last_event_at || days === 0 ? "" : days >= NEVER_DAYS
      ? " Recall is not expected to fall to 50%." : ` Recall falls to 50% about ${span(days)} after its last practice.`;
    // Or the reviews of a memory that was left long ago would crowd into the chart's edge.
    const endTime = Date.parse(memory.due_at) + 30 * DAY;
    const to = endTime < Date.now() - 150 * DAY ? new Date(endTime).toISOString() : null;
    const why = whyNotDue(memory);
    return picture.load(async () => [
      html("h2", {}, itemName(memory)),
      soft(`${counted(reviews, "review")}, ${count(misses)} missed. ${why ? `Not due: ${why}` : `${isResting(memory) ? "Set aside until" : "Due"} ${moment(memory.due_at)}`}.${halfLife} `, to && `Drawn until ${date(to, { year: "numeric" })}. `, memory.leech && badge("keeps being missed", "warm")),
      curveChart({ ...(await get("curve", { user, item: memory.item, to })), ...(why && { due_at: null }) }),
    ]);
  }

  await choose(found()[0]);
  return pair(
    html("section", { class: "card" }, html("div", { class: "heading" }, html("h2", {}, "Memories"), search), list.element),
    picture.element);
}
