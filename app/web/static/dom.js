// Building elements. Strings only ever become text nodes, so a name cannot become markup.

import { percent } from "./format.js";

const DOUBLE_CLICK_MS = 500;

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(3).filter((child) => child != null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A button that changes something. It ignores a press that was aimed at what stood there before. */
export function button(label, action, attributes = {}) {
  const click = () => element.ariaDisabled || element.closest("[aria-busy]") || action();
  const element = html("button", { ...attributes, click, "aria-disabled": "true" }, label);
  // From when it is first laid out, since the rest of its page may still be loading.
  const shown = new ResizeObserver(() => {
    if (!element.isConnected) return;
    shown.disconnect();
    setTimeout(() => (element.ariaDisabled = null), DOUBLE_CLICK_MS);
  });
  shown.observe(element);
  return element;
}

/** What tells a control from the others, when its page is drawn again. */
export const identity = (control) => control.getAttribute("name") ?? control.getAttribute("href") ?? control.textContent;

export const controlIn = (parent, wanted) =>
  [...parent.querySelectorAll("a, button, input")].find((control) => identity(control) === wanted);

/** If the focused control is gone after `redraw`, its parent takes the focus, and Tab goes on from there. */
export function keepingFocus(parent, redraw) {
  const old = document.activeElement;
  const wasInside = parent.contains(old);
  redraw();
  if (!wasInside) return;
  parent.tabIndex = -1;
  const control = controlIn(parent, identity(old)) ?? parent;
  if (control.matches("input[name]") && old.value.trim() !== old.defaultValue) control.value = old.value; // typed meanwhile
  control.focus({ preventScroll: true });
}

export const soft = (...text) => html("p", { class: "soft" }, text);
export const code = (text) => html("code", {}, text);
export const row = (...content) => html("div", { class: "row" }, content);
export const empty = (...text) => html("p", { class: "empty" }, text);
export const pair = (...cards) => html("div", { class: "pair" }, cards);
export const badge = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);

export function address(view, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return `#/${view}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

/** Changes the address to match what is already shown, and gives its whole query. */
export function setQuery(changes) {
  const [view, query] = location.hash.slice(2).split("?");
  const changed = { ...Object.fromEntries(new URLSearchParams(query)), ...changes };
  history.replaceState(history.state, "", address(view, changed));
  return changed;
}

export const link = (text, view, query, attributes = {}) => html("a", { href: address(view, query), ...attributes }, text);

export const tab = (text, view, query, isCurrent) => link(text, view, query, { class: "button small", "aria-current": isCurrent && "true" });

export const notice = (text, ...more) =>
  html("div", { class: "notice", role: "alert" }, html("strong", {}, text), more);

export const heading = (title, ...controls) =>
  html("div", { class: "heading" }, html("h1", {}, title), controls);

export const card = (title, note, ...content) =>
  html("section", { class: "card" }, html("h2", {}, title), note && soft(note), content);

/** Each entry is [value, what it is, a few words on it]. */
export const figures = (...entries) =>
  html("div", { class: "figures" }, entries.map(([value, label, note]) =>
    html("div", { class: "card" }, html("strong", {}, value), html("p", {}, label), note && soft(note))));

/** A button that asks before it acts. `place` is the region that holds it, and `cancel` draws that again. */
export const confirming = (label, question, action, place, cancel, attributes) =>
  button(label, () => place.set(notice(question, button(label, action, { class: "main" }), button("Cancel", cancel))), attributes);

/** A value from 0 to 1, with its interval. */
export function estimate({ value, low, high }) {
  if (value == null) return "–";
  const at = (share) => `${100 * share}%`;
  return html("div", { class: "estimate", title: `${percent(low)} to ${percent(high)}` },
    percent(value),
    svg("svg", { "aria-hidden": "true" },
      svg("line", { class: "track", x1: 0, x2: "100%", y1: 6, y2: 6 }),
      svg("line", { class: "interval", x1: at(low ?? 0), x2: at(high ?? 1), y1: 6, y2: 6 }),
      svg("circle", { class: "dot", cx: at(value), cy: 6, r: 3.5 })));
}

/** A one-line form that goes to a view with what was typed, keeping the rest of `query`. */
export function goTo(view, query, name, label) {
  const input = html("input", { name, value: query[name], maxlength: 255, placeholder: label, "aria-label": label });
  const submit = (event) => {
    event.preventDefault();
    location.hash = address(view, { ...query, offset: 0, [name]: input.value.trim() });
  };
  return html("form", { class: "row", submit }, input, html("button", {}, "Go"));
}
