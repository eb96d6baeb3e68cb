import { get, named, put } from "../api.js";
import { badge, button, card, code, empty, estimate, goTo, heading, html, link, row, soft, tab, table } from "../dom.js";
import { count, counted, itemName, percent } from "../format.js";
import { region } from "../region.js";
import { pages, windowOf } from "./paging.js";

const KINDS = new Map([
  ["", { title: "All", filter: {}, none: ["No items yet. Each is made by its first event: post one, or run ", code("recall import FILE"), "."] }],
  ["suspect", { title: "Suspect", filter: { suspect: true }, none: "No item looks broken. Each fit checks those with 20 answers or more." }],
  ["retired", { title: "Retired", filter: { retired: true }, none: "No item is retired. Retire one to take it out of every queue." }],
]);

export async function items(query) {
  const kind = KINDS.get(query.show) ?? KINDS.get("");
  const { items, total } = await get("items", { ...windowOf(query), ...kind.filter, tag: query.tag });
  const tabs = [...KINDS].map(([show, each]) => tab(each.title, "items", { ...query, offset: 0, show }, each === kind));
  return [
    heading("Items", goTo("items", query, "search", "Find an item or tag")),
    row(tabs, query.tag && soft(`Only the tag “${query.tag}”. `, link("Show every tag", "items", { ...query, offset: 0, tag: "" }))),
    card("Hardest first",
      total > 0 && "Difficulty is an average learner's chance of a miss at first sight; the bar is its 90% interval. A retired item leaves every queue, and keeps its history.",
      total === 0 ? empty(query.search || query.tag ? ["No item matches. ", link("Show all items", "items"), "."] : kind.none) : [
        table([
          ["Item", "name", described],
          ["Tags", "name", ({ tags }) => tags.map((tag) => link(tag, "items", { tag }, { class: "tag" }))],
          ["Difficulty", "wide", ({ difficulty }) => estimate(difficulty)],
          ["Learners", "number", ({ learners }) => count(learners)],
          ["", "number", retiring],
        ], items, "stacked"),
        pages("items", query, total),
      ]),
  ];
}

const described = (entry) => [
  itemName(entry),
  entry.label && html("span", { class: "soft" }, ` ${entry.item}`),
  entry.suspect && soft(badge("suspect", "warm"),
    `${entry.suspect.fault}: ${percent(entry.suspect.pass_rate)} right in ${counted(entry.suspect.answers, "answer")}`),
];

function retiring({ item, retired }) {
  const cell = region(html("div", { class: "row end" }));
  const control = (isRetired) => [
    isRetired && badge("retired", "plain"),
    button(isRetired ? "Restore" : "Retire", () => cell.load(async () => control((await put(named("items", item), { retired: !isRetired })).retired)),
      { class: "small", name: `retire ${item}` }),
  ];
  cell.set(control(retired));
  return cell.element;
}
