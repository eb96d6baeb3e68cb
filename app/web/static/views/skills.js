// A learner's skills in course order, what is locked, and each skill's curve.

import { get } from "../api.js";
import { curveChart } from "../curve.js";
import { badge, card, empty, estimate, html, pair, soft } from "../dom.js";
import { counted, fromNow, legible, moment, percent } from "../format.js";
import { region } from "../region.js";
import { pager, table } from "../table.js";

const PAGE = 10;
const MOST_LESSONS = 20;
const STATUS = { learnt: "learnt", learning: "learning", skipped: "placed out", locked: "locked", new: "not begun" };

/** `found` is the answer of `GET /v1/skills`. */
export async function skillCurves(user, { skills, locked }) {
  const names = new Map(skills.map(({ tag, label }) => [tag, label ?? legible(tag)]));
  const name = (tag) => names.get(tag) ?? legible(tag);
  const needs = (tag) => `requires ${locked[tag].map(name).join(", ")}.`;
  const lessons = Object.keys(locked).filter((tag) => !names.has(tag));
  const lockedLessons = lessons.length > 0 && card("Locked lessons", null,
    lessons.slice(0, MOST_LESSONS).map((tag) => html("p", {}, html("strong", {}, name(tag)), " ", needs(tag))),
    lessons.length > MOST_LESSONS && soft(`And ${counted(lessons.length - MOST_LESSONS, "other")}.`));
  if (!skills.length) return [lockedLessons];

  const [picture, list] = [region(html("section", { class: "card" })), region(html("div", { class: "skills" }))];
  const first = Math.max(skills.findLastIndex(({ due_at }) => due_at), 0); // the furthest that they have got
  const state = { offset: first - (first % PAGE), chosen: null };

  function update(changes) {
    const { offset, chosen } = Object.assign(state, changes);
    const pick = (skill) => choose(skill).then(() => picture.element.scrollIntoView({ block: "nearest" }));
    list.set([
      table([
        ["Skill", "name", (skill) => html("button", { class: "link", name: skill.tag, "aria-pressed": String(skill === chosen),
          click: () => pick(skill) }, name(skill.tag))],
        ["Status", "", ({ status, mastery }) => (mastery.mastered && status === "learnt" ? badge("✓ mastered") : STATUS[status])],
        ["Mastery", "wide", ({ mastery }) => estimate(mastery)],
        ["Due", "number", ({ due_at }) => fromNow(due_at)],
      ], skills.slice(offset, offset + PAGE)),
      skills.length > PAGE && pager(offset, PAGE, skills.length, (text, to) => html("button", { click: () => update({ offset: to }) }, text)),
    ]);
  }

  function choose(skill) {
    update({ chosen: skill });
    const { tag, status, mastery, due_at } = skill;
    const next = due_at ? `Due ${moment(due_at)}.`
      : status === "locked" ? `Locked.${Object.hasOwn(locked, tag) ? ` It ${needs(tag)}` : ""}`
      : status === "skipped" ? "Skipped after the placement test. The chance rests on few answers until the queue checks it." : "";
    return picture.load(async () => {
      const curve = await get("curve", { user, tag });
      return [
        html("h2", {}, name(tag)),
        soft(`A fresh question has a ${percent(mastery.value)} chance. ${next}`),
        curve.events.length ? curveChart(curve) : empty("No question on it has been answered, so there is no curve."),
      ];
    });
  }

  await choose(skills[first]);
  return [pair(card("Skills", "In course order. Mastery is the chance of answering a fresh question now, and mastered means that it is clearly high.", list.element), picture.element), lockedLessons];
}
