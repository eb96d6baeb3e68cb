// A class is a cohort, and a topic is a tag. The service decides who needs help, and in what order.

import { find, get, isTeacher, named } from "../api.js";
import { badge, card, code, empty, figures, goTo, heading, html, link, pair, row, setQuery, soft } from "../dom.js";
import { count, fromNow, legible, percent, plural, sum } from "../format.js";
import { region } from "../region.js";
import { pages, sortable, table, windowOf } from "../table.js";
import { assignmentList, noSuchClass } from "./assignments.js";

const RISKS = {
  struggling: "struggling", not_started: "not started", behind_on_assignment: "assignment", tag_not_started: "topic not begun",
  weak_on_tag: "weak", inactive: "inactive", falling_behind: "falling behind",
};

const MEASURES = new Map([
  ["", { title: "Mastery", note: "The chance of answering a question from the topic now, seen or not. ", of: (member, tag) => member.mastery[tag].value }],
  ["seen", { title: "Recall of what was seen", note: "The chance of a right answer now, on the items seen. ", of: (member, tag) => member.tag_recall[tag] }],
]);

const learnerColumn = (place) =>
  ["Learner", "name", ({ user }) => link(legible(user), "learner", { user }, { name: `${place} ${user}` }), ({ user }) => user];
const numberColumn = (title, value, show = count) => [title, "number", (each) => show(value(each)), value];

export async function classes(query) {
  const { cohorts, total } = await get("cohorts", windowOf(query));
  const nothing = query.search ? empty(`No name contains “${query.search}”. `, link("Show all classes", "classes"), ".")
    : isTeacher() ? empty("Nobody has joined your classes yet.")
    : empty("No classes yet. To make one, send ", code('{"cohorts": ["7B"]}'), " to ", code("PUT /v1/users/NAME"),
      " for each learner, or run ", code("recall import --users FILE"), ".");
  return [
    heading("Classes", goTo("classes", query, "search", "Find a class")),
    card("By name", total > 0 && "Open a class to see who needs help, and to set work.", total === 0 ? nothing : [
      table([
        ["Class", "name", ({ cohort }) => link(legible(cohort), "class", { cohort })],
        ["Learners", "number", ({ users }) => count(users)],
      ], cohorts),
      pages("classes", query, total),
    ]),
  ];
}

export async function oneClass(query) {
  const { cohort } = query;
  const found = cohort && (await find(named("cohorts", cohort), { sort: "urgency" }));
  if (!found) return noSuchClass();
  const { members, tags } = found;
  const [atRisk, started] = [members.filter(({ at_risk }) => at_risk.length), members.filter(({ items_seen }) => items_seen)];
  const overdue = sum(members, (each) => each.overdue);
  return [
    heading(legible(cohort), link("Set work", "set-work", { cohort }, { class: "button main" })),
    figures(
      [count(members.length), plural(members.length, "learner"), `${count(started.length)} started`],
      [count(atRisk.length), "at risk", "for the reasons below"],
      [percent(started.length ? sum(started, (each) => each.mean_recall) / started.length : null), "recall now", "of the items that each has seen"],
      [count(overdue), `${plural(overdue, "review")} overdue`, "in the whole class"]),
    whoNeedsHelp(query, atRisk),
    pair(await assignmentList(cohort), topics(query, tags)),
    byTopic(query, members.toSorted((a, b) => a.user.localeCompare(b.user, undefined, { numeric: true })), tags),
  ];
}

const whoNeedsHelp = (query, atRisk) => card(`Who needs help (${count(atRisk.length)})`, "The most urgent first.",
  atRisk.length === 0 ? empty("Nobody is at risk.") : sortable("help", query, [
    learnerColumn("help"),
    ["Why", "name", ({ concerns }) => [badge(RISKS[concerns[0].risk], "warm"), concerns[0].text], ({ at_risk }) => RISKS[at_risk[0]]],
    ["Also", "name also", ({ concerns: [, ...more] }) => more.length > 0 && html("details", { class: "soft" },
      html("summary", {}, [...new Set(more.map(({ risk }) => RISKS[risk]))].join(", ")), more.map(({ text }) => html("p", {}, text)))],
  ], atRisk, { kind: "stacked help" }));

const topics = (query, tags) => card("Topics, weakest first", "The median mastery of those who have begun. Topics with too few answers to judge come last.",
  tags.length === 0 ? empty("Topics are items' tags. They show once the class has met items that have some.") : sortable("topics", query, [
    ["Topic", "name", ({ tag, judged }) => [isTeacher() ? legible(tag) : link(legible(tag), "items", { tag }), !judged && soft("too early to tell")], ({ tag }) => tag],
    numberColumn("Mastery", (each) => each.mastery, percent),
    numberColumn("Begun", (each) => each.users),
    numberColumn("Mastered", (each) => each.mastered),
    numberColumn("Weak", (each) => each.weak),
  ], tags));

function byTopic(query, members, tags) {
  const body = region(html("section", { class: "card" }));

  function draw(show, tableQuery) {
    const measure = MEASURES.get(show) ?? MEASURES.get("");
    const value = (member, tag) => (Object.hasOwn(member.mastery, tag) ? measure.of(member, tag) : null);
    const cell = (member, tag) => {
      const text = percent(value(member, tag));
      return member.weak_tags.includes(tag) ? badge(`▼ ${text}`, "warm") : member.mastery[tag]?.mastered ? badge(`✓ ${text}`) : badge(text, "bare");
    };
    body.set([
      html("div", { class: "heading" }, html("h2", {}, "Learners by topic"), row([...MEASURES].map(([name, each]) =>
        html("button", { class: "small", "aria-pressed": String(each === measure), click: () => draw(name, setQuery({ show: name })) }, each.title)))),
      soft(measure.note, badge("✓ mastered"), "is clearly high, and ", badge("▼ weak", "warm"), "is well below the class's, or below 50% even on what was seen."),
      sortable("members", tableQuery, [
        learnerColumn("members"),
        ...tags.map(({ tag }) => [legible(tag), "number topic", (member) => cell(member, tag), (member) => value(member, tag)]),
        numberColumn("Items seen", (each) => each.items_seen),
        numberColumn("Right lately", (each) => each.pass_rate, percent),
        numberColumn("Overdue", (each) => each.overdue),
        numberColumn("Last active", (each) => each.last_event_at, fromNow),
      ], members, { kind: "matrix", searched: ({ user }) => user }),
    ]);
  }

  draw(query.show, query);
  return body.element;
}
