// Setting a class work, and following it.

import { find, get, named, orNull, put, remove } from "../api.js";
import { saveCsv } from "../csv.js";
import { address, badge, button, card, confirming, empty, figures, heading, html, link, notice, row, soft } from "../dom.js";
import { DAY, count, counted, date, folded, fromNow, legible, moment, percent } from "../format.js";
import { region } from "../region.js";
import { sortable, table } from "../table.js";

const COUNTED_AT_ONCE = 4; // each reads the whole class, so older ones wait to be opened
const TOPICS_OFFERED = 200;
const CSV_FIELDS = ["user", "status", "score", "covered", "score_at_usual_pace", "completed_at", "late", "last_event_at"];

/** By status, most urgent first: its words, the kind of its colour, and what it means. */
const STATUSES = new Map(Object.entries({
  behind: ["behind", "warm", "their usual pace will not get there"],
  not_started: ["not started", "plain", "have met none of it"],
  on_track: ["on track", "open", "their usual pace will get there"],
  done: ["done", "", "covered it, and reached the goal"],
}));

const listPath = (cohort) => `${named("cohorts", cohort)}/assignments`;
const path = (cohort, name) => named(listPath(cohort), name);
const topicBadges = (tags) => tags.map((tag) => badge(legible(tag)));
const classLink = (cohort) => link(legible(cohort), "class", { cohort }, { class: "tag" });

export const noSuchClass = () => [heading("No such class"), card("Nobody is in it", null, empty(link("Show all classes", "classes")))];

export async function assignmentList(cohort) {
  const { assignments } = await get(listPath(cohort));
  const nearest = assignments.toSorted((a, b) => Math.abs(Date.parse(a.due_at) - Date.now()) - Math.abs(Date.parse(b.due_at) - Date.now()));
  const progress = new Map(nearest.slice(0, COUNTED_AT_ONCE).map(({ name }) => [name, region(html("div"))]));
  (async () => {
    for (const [name, cell] of progress) {
      await cell.load(async () => {
        const { counts } = await get(path(cohort, name), { limit: 1 });
        return [...STATUSES].filter(([status]) => counts[status]).map(([status, [words, kind]]) => badge(`${count(counts[status])} ${words}`, kind));
      });
      if (!cell.element.isConnected) return;
    }
  })();
  return card("Assignments", null, assignments.length === 0
    ? empty("None yet. ", link("Set work", "set-work", { cohort }, { name: "first work" }), " to put topics in everyone's queue, with a date and a goal.")
    : html("div", { class: "tall" }, table([
      ["Name", "name", ({ name }) => link(legible(name), "assignment", { cohort, name })],
      ["Due", "number", ({ due_at }) => html("time", { datetime: due_at, title: moment(due_at) }, date(due_at))],
      ["Progress", "", ({ name }) => progress.get(name)?.element ?? link("Open", "assignment", { cohort, name }, { name: `open ${name}` })],
    ], assignments.toReversed(), "stacked")));
}

export async function assignment(query) {
  const { cohort, name } = query;
  const found = cohort && name && (await find(path(cohort, name)));
  if (!found) return [heading("No such assignment"), card("It may have been deleted", null, empty(link("Show all classes", "classes")))];
  const { tags, due_at, goal, item_count, counts, members } = found;
  const isPast = Date.parse(due_at) < Date.now();
  const controls = region(html("div", { class: "row" }));
  const erase = () => controls.load(async () => {
    await orNull(remove(path(cohort, name))); // a retry finds it gone
    location.replace(address("class", { cohort }));
  });
  const offer = () => controls.set([
    classLink(cohort),
    button("Download CSV", () => saveCsv(`${cohort} - ${name}`, CSV_FIELDS, shown)),
    link("Change", "set-work", { cohort, name }, { class: "button" }),
    confirming("Delete", "Its dates of completion will be lost. What was learnt stays.", erase, controls, offer),
  ]);
  offer();
  const shown = members.map((each) => (each.status === "not_started" ? { ...each, score: null } : each)); // it is only assumed
  const status = (member) => [badge(...STATUSES.get(member.status).slice(0, 2)), member.late && badge("late", "warm")];
  return [
    heading(legible(name), controls.element),
    html("p", {}, topicBadges(tags), ` ${counted(item_count, "item")}, with a goal of ${percent(goal)}. Due ${moment(due_at)}, ${fromNow(due_at)}.`),
    item_count === 0 && notice("No item has these topics yet, so there is nothing to do."),
    figures(...[...STATUSES].map(([each, [words, , note]]) => [count(counts[each]), words, isPast && each === "behind" ? "not done, and the date has passed" : note])),
    card("Learners, most urgent first",
      isPast ? "The score is what to expect on all of it now." : "The score is what to expect on all of it at the due date, if they stopped today, and beside it if they keep to their usual pace.",
      members.length === 0 ? empty("Nobody is in this class yet. Those who join will get it.") : sortable("members", query, [
        ["Learner", "name", ({ user }) => link(legible(user), "learner", { user }), ({ user }) => user],
        ["Status", "", status, (member) => [...STATUSES.keys()].indexOf(member.status)],
        ...[["Covered", "covered"], ["Score", "score"], !isPast && ["At their pace", "score_at_usual_pace"]].filter(Boolean)
          .map(([title, field]) => [title, "number", (member) => percent(member[field]), (member) => member[field]]),
        ["Completed", "number", ({ completed_at }) => (completed_at ? moment(completed_at) : "–"), (member) => member.completed_at],
        ["Last worked on", "number", ({ last_event_at }) => fromNow(last_event_at), (member) => member.last_event_at],
      ], shown, { kind: "matrix", searched: ({ user }) => user })),
  ];
}

/** As a `datetime-local` field holds it. */
const localTime = (time) => new Date(time - 60_000 * new Date(time).getTimezoneOffset()).toISOString().slice(0, 16);

export async function setWork({ cohort, name }) {
  const listed = cohort && (await find(listPath(cohort)));
  if (!listed) return noSuchClass();
  const old = listed.assignments.find((each) => each.name === name);
  const chosen = new Set(old?.tags);
  const [choices, outcome] = [region(html("div", { class: "row choices" })), region()];

  const all = await get("tags", { limit: TOPICS_OFFERED });
  const offerTopics = (search = "") => choices.load(async () => {
    const { tags, total } = search && all.total > TOPICS_OFFERED ? await get("tags", { search, limit: TOPICS_OFFERED })
      : { tags: all.tags.filter(({ tag }) => folded(tag).includes(folded(search))), total: search ? 0 : all.total };
    const sizes = new Map(tags.map(({ tag, items }) => [tag, ` ${counted(items, "item")}`]));
    const names = new Set([...chosen, ...sizes.keys()]);
    if (search && !names.has(search)) names.add(search); // a teacher's list lacks topics that the class has had nothing of
    return [
      [...names].map((tag) => html("label", {},
        html("input", { type: "checkbox", checked: chosen.has(tag) && "", change: ({ target }) => chosen[target.checked ? "add" : "delete"](tag) }),
        sizes.has(tag) || chosen.has(tag) ? legible(tag) : `“${tag}”, as typed`, html("span", { class: "soft" }, sizes.get(tag)))),
      total > tags.length && soft(`and ${count(total - tags.length)} more`),
    ];
  });
  await offerTopics();

  const field = (label, attributes, note) => html("label", {}, label, html("input", { required: "", ...attributes }), note && soft(note));
  const oldDue = old && localTime(Date.parse(old.due_at));

  function submit(event) {
    event.preventDefault();
    const sent = Object.fromEntries(new FormData(event.target));
    const [title, isSameDate] = [old?.name ?? sent.title.trim(), sent.due === oldDue];
    const refusal = !chosen.size ? "Choose at least one topic."
      : !isSameDate && new Date(sent.due) < Date.now() ? "That date has passed."
      : !old && listed.assignments.some((each) => each.name === title) && "This class already has an assignment of that name.";
    if (refusal) return outcome.set(notice(refusal));
    outcome.load(async () => {
      await put(path(cohort, title), { tags: [...chosen], due_at: isSameDate ? old.due_at : new Date(sent.due).toISOString(), goal: sent.goal / 100 });
      location.replace(address("assignment", { cohort, name: title }));
    });
  }

  return [
    heading(old ? `Change ${legible(old.name)}` : "Set work", classLink(cohort)),
    card("Topics, a date and a goal", "Each learner's queue takes it in and paces it for the date, also for those who join later.",
      html("form", { class: "fields", submit },
        !old && field("Name", { name: "title", maxlength: 255, pattern: "(?!\\s*\\.{0,2}\\s*$).*", title: "A few words, such as Week 3", placeholder: "Week 3" }),
        html("fieldset", {}, html("legend", {}, "Topics"),
          html("input", { class: "find", maxlength: 255, placeholder: "Find a topic", "aria-label": "Find a topic", input: ({ target }) => offerTopics(target.value.trim()) }),
          choices.element),
        field("Due", { name: "due", type: "datetime-local", value: oldDue ?? localTime(new Date(Date.now() + 7 * DAY).setHours(9, 0)) }, "In your own time zone."),
        field("Goal, in percent", { name: "goal", type: "number", min: 1, max: 99, step: "any", value: +(100 * (old?.goal ?? 0.8)).toFixed(6) },
          `The score to expect on the date.${old ? " With other topics or another goal, who is done is judged afresh." : ""}`),
        outcome.element,
        row(html("button", { class: "main" }, old ? "Save" : "Set it"), link("Cancel", "class", { cohort }, { class: "button" })))),
  ];
}
