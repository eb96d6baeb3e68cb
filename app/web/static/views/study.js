// Answering a learner's queue. Each step is safe to repeat, so after a failure it is simply tried again.

import { call, find, get, named, post } from "../api.js";
import { curveChart } from "../curve.js";
import { button, card, code, empty, goTo, heading, html, link, pair, soft } from "../dom.js";
import { fromNow, itemName, legible, moment, percent } from "../format.js";
import { region } from "../region.js";

// So that trying the page out does not add to a real learner's history.
const GUEST = "dashboard-guest";

const WHY_EMPTY = {
  nothing_due: "Nothing is due now.",
  budget_spent: "Today's budget for study is spent.",
  day_off: "Today is a day off.",
  locked: "What comes next is locked until what it requires is mastered.",
  siblings_wait: "What is due waits, since a related item came up today.",
  new_limit: "Nothing is due, and today's new items are done.",
  no_items: "There are no items to study.",
};

const comesBack = (time) => fromNow(time).replace("just now", "at once"); // as a skill does, until it is learnt

// An answer is kept here until the service has it, so that a reload does not lose it.
const UNSAVED = "recall-unsaved";
const allUnsaved = () => new Map(JSON.parse(sessionStorage.getItem(UNSAVED)));
export const forgetUnsaved = () => sessionStorage.removeItem(UNSAVED);

function setUnsaved(user, answer) {
  sessionStorage.setItem(UNSAVED, JSON.stringify([...allUnsaved().set(user, answer)].filter(([, each]) => each)));
}

export async function study(query) {
  const user = query.user || GUEST;
  const title = heading("Study", goTo("study", { user }, "user", "Learner"));
  // Answers go under a token, which an erasure voids: under the key, they would make the learner again.
  let token;
  const renewToken = async () => {
    const profile = await find(named("users", user));
    token = (profile || user === GUEST) && (await post("tokens", { user: profile?.user ?? user, expires_in: 86_400 }));
    return token;
  };
  const send = (method, more, event) => call(method, "events", event ? more : { ...more, user: token.user }, event && { ...event, user: token.user }, token.token);
  const asLearner = async (...request) => token && send(...request).catch(async (error) =>
    (error.status === 401 ? (await renewToken()) && send(...request) : Promise.reject(error)));

  if (!(await renewToken())) {
    setUnsaved(user, null);
    return [title, card("No such learner", null, empty(`Nobody is named “${user}”. `, link("Search the learners", "learners", { search: user }), "."))];
  }
  const [question, picture] = [region(html("section", { class: "card question" })), region(html("section", { class: "card" }))];
  const recorded = []; // answers that can still be undone, the latest last
  let ahead = false; // once asked for, it lasts

  const curveCard = (content, skill) => [
    html("h2", {}, "Forgetting curve"),
    soft(skill ? `The chance on a fresh question of the skill ${legible(skill)}. This one may be easier or harder.`
      : "The chance of recall over time. Answers to other items move it a little too."),
    content,
  ];

  /** Gives a promise of the curve, which a later call can take as `before`, to compare with. */
  function draw({ item, skill }, before) {
    const read = () => get("curve", skill ? { user, tag: skill } : { user, item });
    const loading = read();
    picture.load(async () => curveCard(curveChart(await loading.catch(read), await before), skill));
    return loading.catch(() => null);
  }

  // The three parts keep their places, so that Undo never lies where an answer does.
  function screen(words, note, controls) {
    const last = recorded.at(-1);
    return [
      html("div", { class: "prompt" }, html("strong", {}, words), soft(note)),
      html("div", { class: "answers" }, controls),
      html("div", { class: "heading last" },
        soft(last ? `Last answer: ${last.event.grade}, to ${itemName(last.entry)}` : "No answer yet."),
        button("Undo", () => undo(last), { disabled: !last && "" })),
    ];
  }

  function erased() {
    setUnsaved(user, null);
    picture.set([]);
    return empty(`${legible(user)} has been erased, so nothing was recorded.`);
  }

  /** `offered` is the queue that came back with the last answer. */
  async function next(offered) {
    const queue = offered?.items.length ? offered : await get("queue", { user, ahead, limit: ahead ? Math.min(recorded.length + 1, 1000) : 1 });
    const isFresh = ({ item }) => !recorded.some(({ event }) => event.item === item);
    const entry = queue.items.find(isFresh) ?? queue.items[0] ?? (user === GUEST && queue.empty_reason !== "budget_spent" && (await newToGuest()));
    if (entry) return ask(entry);
    picture.set(curveCard(empty("No item is being asked.")));
    const advice = user === GUEST ? ["Post an event, or run ", code("recall import FILE"), "."] : ["Post an event for them, or set their ", code("enrolled_tags"), "."];
    return screen(WHY_EMPTY[queue.empty_reason], queue.next_at ? `The next item comes ${fromNow(queue.next_at)}.` : advice, [
      button("Check again", () => question.load(next)),
      !ahead && queue.next_at && button("Study ahead", () => {
        ahead = true;
        question.load(next);
      }),
    ]);
  }

  async function newToGuest() {
    const met = new Set((await get("memories", { user, limit: 999 })).memories.map(({ item }) => item));
    return (await get("items", { retired: false, suspect: false, limit: met.size + 1 })).items.find(({ item }) => !met.has(item));
  }

  async function ask(entry) {
    const { item } = entry;
    // A new item is offered for study, which has no grades. And a token is not told every label.
    const { recall, quiz_type } = entry.quiz_type && entry.quiz_type !== "study" ? entry : await get("recall", { user, item });
    entry.label ??= (await find(named("items", item)))?.label;
    const { answers } = await get("preview", { user, item, quiz_type });
    // One id for the question, so that a retry records one answer.
    const event = { user, item, quiz_type, id: `dashboard-${crypto.getRandomValues(new Uint32Array(3)).join("-")}` };
    if (entry.kind === "probe") event.probe = true;
    const curve = draw(entry);
    return screen(itemName(entry), `${percent(recall)} likely to be recalled now.${entry.leech ? " It keeps being missed." : ""} How did it go?`, answers.map(({ grade, due_at }) =>
      button([grade, html("span", { class: "soft" }, comesBack(due_at).replace("in ", ""))],
        () => record({ entry, event: { ...event, grade } }, curve), { class: "grade", name: grade })));
  }

  function record(answer, before) {
    const { entry, event } = answer;
    setUnsaved(user, answer);
    return question.load(async () => {
      const saved = await asLearner("POST", { next: 1 }, event);
      if (!saved) return erased();
      setUnsaved(user, null);
      if (saved.undone) return ask(entry);
      const { due_at, queue } = saved;
      recorded.push(answer);
      draw(entry, before);
      return screen(itemName(entry), `Recorded as ${event.grade}.${due_at ? ` Due again ${comesBack(due_at)}, on ${moment(due_at)}.` : ""}`,
        button("Next item", () => question.load(() => next(queue)), { class: "main" }));
    }, () => [
      soft(`Your answer (${event.grade}, to ${itemName(entry)}) may not have been recorded. Trying again records it only once.`),
      button("Discard it", () => undo(answer)),
    ]);
  }

  function undo(answer) {
    question.load(async () => {
      // It holds even if the answer is still on its way.
      if (!(await asLearner("DELETE", { id: answer.event.id }))) return erased();
      setUnsaved(user, null);
      if (recorded.at(-1) === answer) recorded.pop();
      return ask(answer.entry);
    }, () => soft(`Your answer to ${itemName(answer.entry)} may not have been undone yet.`));
  }

  const unsaved = allUnsaved().get(user);
  await (unsaved ? record(unsaved) : question.load(next));
  return [
    title,
    soft(`Answers are recorded as real events of ${legible(user)}. Under each is the time until the item would come back.`),
    pair(question.element, picture.element),
  ];
}
