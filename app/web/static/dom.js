// Building elements. Strings only ever become text nodes, so a name cannot become markup.

import { percent } from "./format.js";

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child != null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const soft = (...text) => html("p", { class: "soft" }, text);
export const empty = (text) => html("p", { class: "empty" }, text);
export const pair = (...cards) => html("div", { class: "pair" }, cards);
export const tags = (names) => names.map((name) => html("span", { class: "tag" }, name));
export const address = (view, query) => `#/${view}?${new URLSearchParams(query)}`;

export const heading = (title, ...controls) =>
  html("div", { class: "heading" }, html("h1", {}, title), controls);

export const card = (title, note, ...content) =>
  html("section", { class: "card" }, html("h2", {}, title), note && soft(note), content);

export const figures = (...entries) =>
  html("div", { class: "figures" }, entries.map(([value, label]) =>
    html("div", { class: "card" }, html("strong", {}, value), soft(label))));

/** Each column is [title, class, row => content]. */
export function table(columns, rows) {
  const titles = columns.map(([title, kind]) => html("th", { class: kind }, title));
  const cells = (row) => columns.map(([, kind, cell]) => html("td", { class: kind }, cell(row)));
  return html("div", { class: "scroll" },
    html("table", {},
      html("thead", {}, html("tr", {}, titles)),
      html("tbody", {}, rows.map((row) => html("tr", {}, cells(row))))));
}

/** A value from 0 to 1, with its interval. */
export function estimate({ value, low, high }) {
  const at = (share) => `${100 * share}%`;
  return html("div", { class: "estimate", title: `90% interval: ${percent(low)} to ${percent(high)}` },
    percent(value),
    svg("svg", { "aria-hidden": "true" },
      svg("line", { class: "track", x1: 0, x2: "100%", y1: 6, y2: 6 }),
      svg("line", { class: "interval", x1: at(low), x2: at(high), y1: 6, y2: 6 }),
      svg("circle", { class: "dot", cx: at(value), cy: 6, r: 3.5 })));
}

/** A one-line form that goes to a view with what was typed. */
export function goTo(view, name, value, label) {
  const input = html("input", { name, value, placeholder: label, "aria-label": label });
  const submit = (event) => {
    event.preventDefault();
    location.hash = address(view, { [name]: input.value });
  };
  return html("form", { class: "row", submit }, input, html("button", {}, "Go"));
}
