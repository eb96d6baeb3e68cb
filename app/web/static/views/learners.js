import { get } from "../api.js";
import { card, code, empty, estimate, goTo, heading, link } from "../dom.js";
import { count, fromNow, legible } from "../format.js";
import { pages, table, windowOf } from "../table.js";

export async function learners(query) {
  const { users, total } = await get("users", windowOf(query));
  const nothing = query.search
    ? empty(`No name contains “${query.search}”. `, link("Show all learners", "learners"), ".")
    : empty("No learners yet. Each is made by their first event: post one, or run ", code("recall import FILE"), ".");
  return [
    heading("Learners", goTo("learners", query, "search", "Find a learner")),
    card("By name", total > 0 && "Ability is the chance on an average new item. Retention is recall a week after first passing one. Bars are 90% intervals.",
      total === 0 ? nothing : [
        table([
          ["Learner", "name", ({ user }) => link(legible(user), "learner", { user })],
          ["Ability", "wide", ({ ability, last_event_at }) => (last_event_at ? estimate(ability) : "not started")],
          ["Retention", "wide optional", ({ retention, last_event_at }) => (last_event_at ? estimate(retention) : "–")],
          ["Events stored", "number optional", ({ events }) => count(events)],
          ["Last active", "number", ({ last_event_at }) => fromNow(last_event_at)],
        ], users),
        pages("learners", query, total),
      ]),
  ];
}
