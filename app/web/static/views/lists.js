import { get } from "../api.js";
import { address, card, empty, estimate, goTo, heading, html, table, tags } from "../dom.js";
import { count, fromNow } from "../format.js";

const PAGE = 50;

async function paged(view, path, { search = "", offset = 0 }, columns) {
  const start = Number(offset);
  const rows = (await get(path, { search, offset: start, limit: PAGE + 1 }))[path];
  const link = (text, to) => html("a", { class: "button", href: address(view, { search, offset: to }) }, text);
  return [
    rows.length ? table(columns, rows.slice(0, PAGE)) : empty("None found."),
    html("div", { class: "row" },
      start > 0 && link("Previous", Math.max(start - PAGE, 0)),
      rows.length > PAGE && link("Next", start + PAGE)),
  ];
}

export async function learners(query) {
  return [
    heading("Learners", goTo("learners", "search", query.search, "Find a learner")),
    card("By name", "Ability is recall on a reference item after a reference history, with its 90% interval.",
      await paged("learners", "users", query, [
        ["Learner", "name", ({ user }) => html("a", { href: address("learner", { user }) }, user)],
        ["Ability", "wide", ({ ability }) => estimate(ability)],
        ["Events", "number", ({ events }) => count(events)],
        ["Last active", "number optional", ({ last_event_at }) => fromNow(last_event_at)],
      ])),
  ];
}

export async function items(query) {
  return [
    heading("Items", goTo("items", "search", query.search, "Find an item or tag")),
    card("Hardest first", "Difficulty is a reference learner's chance of a miss, with its 90% interval.",
      await paged("items", "items", query, [
        ["Item", "name", ({ item }) => item],
        ["Tags", "optional", (item) => tags(item.tags)],
        ["Difficulty", "wide", ({ difficulty }) => estimate(difficulty)],
        ["Learners", "number", ({ learners }) => count(learners)],
      ])),
  ];
}
