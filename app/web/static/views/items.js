import { get, named, put } from "../api.js";
import { badge, button, card, code, empty, estimate, goTo, heading, html, link, row, soft, tab } from "../dom.js";
import { count, counted, itemName, legible, percent } from "../format.js";
import { region } from "../region.js";
import { pages, table, windowOf } from "../table.js";
import { isFitted } from "./following.js";

const unchecked = () => ["No item has been checked yet. Each fit does that: ", link("see the model", "model"), "."];

const KINDS = new Map([
  ["", { title: "All", filter: {}, none: ["No items yet. Each is made by its first event: post one, or run ", code("recall import FILE"), "."] }],
  ["suspect", { title: "Suspect", filter: { suspect: true }, none: "No item looks broken. Each fit checks those with 20 answers or more." }],
  ["retired", { title: "Retired", filter: { retired: true }, none: "No item is retired. Retire one to take it out of every queue." }],
]);

export async function items(query) {
  const kind = KINDS.get(query.show) ?? KINDS.get("");
  const { items, total } = await get("items", { ...windowOf(query), ...kind.filter, tag: query.tag });
  const none = kind.filter.suspect && !total && !(await get("models")).models.some(isFitted) ? unchecked() : kind.none;
  // A restored item leaves the list of retired ones, so the next page starts that much sooner.
  const [pager, gone] = [region(html("div")), new Set()];
  const changed = (item, isRetired) => {
    if (kind.filter.retired) gone[isRetired ? "delete" : "add"](item);
    pager.set(pages("items", query, total, gone.size));
  };
  pager.set(pages("items", query, total));
  const tabs = [...KINDS].map(([show, each]) => tab(each.title, "items", { ...query, offset: 0, show }, each === kind));
  return [
    heading("Items", goTo("items", query, "search", "Find an item or tag")),
    row(tabs, query.tag && soft(`Only the tag “${query.tag}”. `, link("Show every tag", "items", { ...query, offset: 0, tag: "" }))),
    card("Hardest first",
      total > 0 && "Difficulty is an average learner's chance of a miss at first sight; the bar is its 90% interval. A retired item leaves every queue, and keeps its history.",
      total === 0 ? empty(query.search || query.tag ? ["No item matches. ", link("Show all items", "items"), "."] : none) : [
        table([
          ["Item", "name", described],
          ["Tags", "name", ({ tags }) => tags.map((tag) => link(legible(tag), "items", { tag }, { class: "tag" }))],
          ["Difficulty", "wide", ({ difficulty }) => estimate(difficulty)],
          ["Learners", "number", ({ learners }) => count(learners)],
          ["", "number", (entry) => retiring(entry, changed)],
        ], items, "stacked"),
        pager.element,
      ]),
  ];
}

const described = (entry) => [
  itemName(entry),
  entry.label && html("span", { class: "soft" }, ` ${legible(entry.item)}`),
  entry.suspect && soft(badge("suspect", "warm"),
    `${entry.suspect.fault}: ${percent(entry.suspect.pass_rate)} right in ${counted(entry.suspect.answers, "answer")}`),
];

function retiring({ item, retired }, changed) {
  const cell = region(html("div", { class: "row end" }));
  const control = (isRetired) => [
    isRetired && badge("retired", "plain"),
    button(isRetired ? "Restore" : "Retire", () => cell.load(async () => {
      await put(named("items", item), { retired: !isRetired });
      changed(item, !isRetired);
      return control(!isRetired);
    }), { class: "small", name: `retire ${item}` }),
  ];
  cell.set(control(retired));
  return cell.element;
}
