import { get } from "../api.js";
import { dailyBars } from "../chart.js";
import { curveChart } from "../curve.js";
import { address, card, empty, estimate, figures, heading, html, pair, soft, table } from "../dom.js";
import { count, fromNow, percent, span } from "../format.js";

const MOST_LISTED = 500;

export async function learner({ user }) {
  const [profile, { days }, memories] = await Promise.all([
    get(`users/${encodeURIComponent(user)}`),
    get("forecast", { user, days: 28 }),
    allMemories(user),
  ]);
  const { ability } = profile;
  const mastery = Object.entries(profile.mastery).sort(([, a], [, b]) => b.value - a.value);
  const due = memories.filter(({ due_at }) => Date.parse(due_at) <= Date.now());
  return [
    heading(user, html("a", { class: "button", href: address("study", { user }) }, "Study as this learner")),
    figures(
      [percent(ability.value), `ability, ${percent(ability.low)} to ${percent(ability.high)}`],
      [count(memories.length), "memories"],
      [count(due.length), "due now"],
      [fromNow(profile.last_event_at), "last active"]),
    await memoryCurves(user, memories),
    pair(
      card("Tag mastery", "With 90% intervals.", mastery.length
        ? html("div", { class: "tall" }, table([
          ["Tag", "name", ([tag]) => tag],
          ["Mastery", "wide", ([, value]) => estimate(value)],
        ], mastery))
        : empty("This learner has met no tagged items.")),
      card("Coming workload", `Reviews each day, in ${profile.timezone}.`,
        dailyBars("Reviews each coming day", days, (day) => day.reviews,
          (day) => `${Math.round(day.reviews)} reviews, ${Math.ceil(day.minutes)} min`))),
  ];
}

async function allMemories(user) {
  const memories = [];
  for (let cursor = "0"; cursor; ) {
    const page = await get("memories", { user, cursor, limit: 10_000 });
    memories.push(...page.memories);
    cursor = page.next_cursor;
  }
  const order = ({ due_at }) => due_at ?? "never";
  return memories.sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

async function memoryCurves(user, memories) {
  if (!memories.length) return card("Memories", null, empty("Nothing has been studied yet."));
  const [picture, list] = [html("section", { class: "card" }), html("div", { class: "tall" })];
  let chosen;

  async function choose(memory) {
    chosen = memory;
    for (const button of list.querySelectorAll("button")) button.ariaPressed = button.value === memory.item;
    const curve = await get("curve", { user, item: memory.item });
    if (chosen !== memory) return;
    picture.replaceChildren(
      html("h2", {}, memory.item),
      soft(`${memory.reviews} reviews, ${memory.misses} missed. Half-life ${span(memory.half_life_days)}.`),
      ...curveChart(curve));
  }

  function filter(text) {
    const found = memories.filter(({ item }) => item.toLowerCase().includes(text.toLowerCase()));
    const name = (memory) => html("button",
      { class: "link", value: memory.item, "aria-pressed": String(memory === chosen), click: () => choose(memory) },
      memory.item);
    list.replaceChildren(
      table([
        ["Item", "name", name],
        ["Strength", "number", ({ strength_days }) => span(strength_days)],
        ["Due", "number", ({ due_at, reason }) => (due_at ? fromNow(due_at) : reason)],
      ], found.slice(0, MOST_LISTED)),
      soft(found.length > MOST_LISTED ? `The first ${MOST_LISTED} of ${count(found.length)}; search for others.` : ""));
  }

  filter("");
  await choose(memories[Math.floor(memories.length / 2)]);
  const search = html("input", { placeholder: "Find a memory", "aria-label": "Find a memory", input: () => filter(search.value) });
  return pair(picture, html("section", { class: "card" },
    html("div", { class: "heading" }, html("h2", {}, "Memories, soonest due first"), search), list));
}
