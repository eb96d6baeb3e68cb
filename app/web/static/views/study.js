import { get, post, remove } from "../api.js";
import { curveChart } from "../curve.js";
import { empty, goTo, heading, html, pair, soft } from "../dom.js";
import { fromNow, percent } from "../format.js";

// So that trying the page out does not add to a real learner's history.
const GUEST = "dashboard-guest";

export async function study(query) {
  const user = query.user || GUEST;
  const [question, picture] = [html("section", { class: "card" }), html("section", { class: "card" })];
  const answered = new Set();

  async function nextItem() {
    const fresh = ({ items }) => items.find(({ item }) => !answered.has(item))?.item;
    const limit = Math.min(answered.size + 1, 1000);
    const queued = fresh(await get("queue", { user, limit, ahead: true }));
    return queued ?? (user === GUEST ? fresh(await get("items", { limit })) : undefined);
  }

  const prompt = (item, note) => html("div", { class: "prompt" }, html("strong", {}, item), soft(note));
  const draw = (curve, before) => picture.replaceChildren(
    html("h2", {}, "Forgetting curve"), soft("Each answer lifts it and changes how fast it falls."),
    ...curveChart(curve, before));

  async function ask(item) {
    if (item === undefined) {
      picture.hidden = true;
      return question.replaceChildren(empty("There is nothing more to study."));
    }
    const [{ recall }, { answers }, curve] = await Promise.all(
      ["recall", "preview", "curve"].map((path) => get(path, { user, item })));
    // One id for the question, so that a double click or a retry records one answer.
    const id = `dashboard-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
    question.replaceChildren(
      prompt(item, `${percent(recall)} likely to be recalled now. How did it go?`),
      html("div", { class: "answers" }, answers.map(({ grade, due_at }) =>
        html("button", { click: () => answer({ user, item, id, grade }, curve) },
          grade, html("span", { class: "soft" }, fromNow(due_at).replace("in ", ""))))));
    draw(curve);
  }

  async function answer(event, before) {
    const { item, id } = event;
    const { due_at } = await post("events", event);
    answered.add(item);
    const curve = await get("curve", { user, item });
    const undo = async () => {
      await remove("events", { user, id });
      await ask(item);
    };
    question.replaceChildren(
      prompt(item, `Recorded as ${event.grade}. Due again ${fromNow(due_at)}.`),
      html("div", { class: "row after" },
        html("button", { click: undo }, "Undo"),
        html("button", { class: "main", click: async () => ask(await nextItem()) }, "Next item")));
    draw(curve, before);
  }

  await ask(await nextItem());
  return [
    heading("Study", goTo("study", "user", user, "Learner")),
    soft(`Answers are recorded as real events of ${user}. Recall stores no card text, so each item shows by name.`),
    pair(question, picture),
  ];
}
