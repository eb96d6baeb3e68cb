// A class is a cohort, and a topic is a tag.

import { find, get, named } from "../api.js";
import { badge, card, code, empty, figures, goTo, heading, html, link, pair, row, soft, tab, table } from "../dom.js";
import { count, counted, fromNow, percent, sum } from "../format.js";
import { PAGE, offsetOf, pages, windowOf } from "./paging.js";

const RISKS = {
  not_started: () => ["not started", "has studied nothing yet"],
  inactive: (member) => ["inactive", `last studied ${fromNow(member.last_event_at)}`],
  falling_behind: (member) => ["falling behind", `${counted(member.items_seen, "item")} seen, ${count(member.overdue)} overdue`],
  weak_on_tag: ({ weak_tags: tags }) => ["weak", `on ${tags.slice(0, 3).join(", ")}${tags.length > 3 ? ` and ${tags.length - 3} more` : ""}`],
};

const MEASURES = new Map([
  ["", { title: "Recall now", note: "The chance of a right answer today, on the items seen. ", of: (member, tag) => member.tag_recall[tag] }],
  ["mastery", { title: "Mastery", note: "The chance of recalling an item a day after a pass, were all topics equally hard. ", of: (member, tag) => member.mastery[tag].value }],
]);

const name = ({ user }) => link(user, "learner", { user });

export async function classes(query) {
  const { cohorts, total } = await get("cohorts", windowOf(query));
  const nothing = query.search
    ? empty(`No name contains “${query.search}”. `, link("Show all classes", "classes"), ".")
    : empty("No classes yet. To make one, send ", code('{"cohorts": ["7B"]}'), " to ", code("PUT /v1/users/NAME"),
      " for each learner, or run ", code("recall import --users FILE"), ".");
  return [
    heading("Classes", goTo("classes", query, "search", "Find a class")),
    card("By name", total > 0 && "Open a class to see who needs help, and with what.", total === 0 ? nothing : [
      table([
        ["Class", "name", ({ cohort }) => link(cohort, "class", { cohort })],
        ["Learners", "number", ({ users }) => count(users)],
      ], cohorts),
      pages("classes", query, total),
    ]),
  ];
}

export async function oneClass(query) {
  const found = query.cohort && (await find(named("cohorts", query.cohort)));
  if (!found) return [heading("No such class"), card("Nobody is in it", null, empty(link("Show all classes", "classes")))];
  const members = found.members.toSorted((a, b) => a.user.localeCompare(b.user, undefined, { numeric: true }));
  const atRisk = members.filter(({ at_risk }) => at_risk.length).sort((a, b) => b.at_risk.length - a.at_risk.length);
  const tags = found.tags.toSorted((a, b) => a.mean_recall - b.mean_recall);
  const measure = MEASURES.get(query.show) ?? MEASURES.get("");
  const started = members.filter(({ items_seen }) => items_seen);
  return [
    heading(found.cohort),
    figures(
      [count(members.length), "learners", `${count(started.length)} have started`],
      [count(atRisk.length), "at risk", "for the reasons below"],
      [percent(started.length ? sum(started, (each) => each.mean_recall) / started.length : null), "recall now", "of the items that each has seen"],
      [count(sum(members, (each) => each.overdue)), "reviews overdue", "in the whole class"]),
    pair(whoNeedsHelp(atRisk), topics(tags)),
    card("Learners by topic",
      [measure.note, badge("✓ mastered"), "is about 85% right lately, and ", badge("▼ weak", "warm"), "is mastery well below the class's, or below 50%."],
      row([...MEASURES].map(([show, each]) => tab(each.title, "class", { ...query, show }, each === measure))),
      byTopic(members.slice(offsetOf(query)).slice(0, PAGE), tags, measure), pages("class", query, members.length)),
  ];
}

const whoNeedsHelp = (atRisk) => card(`Who needs help (${count(atRisk.length)})`, "Not started, away for a week, far behind the class, or weak on a topic.",
  atRisk.length === 0 ? empty("Nobody is at risk.") : html("div", { class: "tall" }, table([
    ["Learner", "name", (member) => link(member.user, "learner", { user: member.user }, { name: `at risk ${member.user}` })],
    ["Why", "name", (member) => member.at_risk.map((risk) => RISKS[risk](member)).map(([word, detail]) => soft(badge(word, "warm"), detail))],
  ], atRisk)));

const topics = (tags) => card("Topics, weakest first", "Recall now is the chance of a right answer today, on the items seen.",
  tags.length === 0 ? empty("Topics are items' tags. They show once the class has met items that have some.") : html("div", { class: "tall" }, table([
    ["Topic", "name", ({ tag }) => link(tag, "items", { tag })],
    ["Recall now", "number", ({ mean_recall }) => percent(mean_recall)],
    ["Mastered by", "number", ({ mastered, users }) => `${count(mastered)} of ${count(users)}`],
    ["Weak", "number", ({ weak }) => count(weak)],
  ], tags)));

function byTopic(members, tags, measure) {
  const cell = (tag) => (member) => {
    const { mastery, weak_tags } = member;
    if (!Object.hasOwn(mastery, tag)) return "–";
    const value = percent(measure.of(member, tag));
    return weak_tags.includes(tag) ? badge(`▼ ${value}`, "warm") : mastery[tag].mastered ? badge(`✓ ${value}`) : badge(value, "bare");
  };
  return table([
    ["Learner", "name", name],
    ...tags.map(({ tag }) => [tag, "number topic", cell(tag)]),
    ["Items seen", "number", ({ items_seen }) => count(items_seen)],
    ["Recall on all", "number", ({ mean_recall }) => percent(mean_recall)],
    ["Overdue", "number", ({ overdue }) => count(overdue)],
    ["Last active", "number", ({ last_event_at }) => fromNow(last_event_at)],
  ], members, "matrix");
}
