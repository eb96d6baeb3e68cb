// Tables, and moving through long ones.

import { empty, html, link, row, setQuery, soft } from "./dom.js";
import { count, folded } from "./format.js";
import { region } from "./region.js";

export const PAGE = 50;

const { compare: compareText } = new Intl.Collator(undefined, { numeric: true });

/**
 * Each column is [title, class, row => content]. In a table of the kind "stacked", a phone shows each
 * row as a list. `header(column, n)` makes a column's heading.
 */
export function table(columns, rows, tableKind, header = ([title, kind]) => html("th", { class: kind, scope: "col" }, title)) {
  const cells = (each) => columns.map(([title, kind, cell]) =>
    html("td", { class: kind, "data-title": tableKind?.includes("stacked") && title }, html("div", {}, cell(each))));
  return html("div", { class: "scroll" },
    html("table", { class: tableKind },
      html("thead", {}, html("tr", {}, columns.map(header))),
      html("tbody", {}, rows.map((each) => html("tr", {}, cells(each))))));
}

/** `control(text, offset)` makes what leads to another page. `gone` rows have left the list since it was read. */
export function pager(offset, size, total, control, gone = 0) {
  const place = `${count(offset + 1)} to ${count(Math.min(offset + size, total))} of ${count(total)}`;
  const pages = total > size ? `, page ${count(Math.ceil(offset / size) + 1)} of ${count(Math.ceil(offset / size) + Math.ceil((total - offset) / size))}` : "";
  // Not `disabled`, which would throw the keyboard's focus away on the last page.
  const step = (text, to, isThere) => (isThere ? control(text, to) : html("button", { class: "spent", "aria-disabled": "true" }, text));
  return html("div", { class: "heading pager" }, soft(offset < total ? place + pages : `${count(total)} in all`),
    (offset > 0 || total > size) && row(
      step("Previous", Math.max(Math.min(offset, total) - size, 0), offset > 0),
      step("Next", offset + size - gone, offset + size < total)));
}

// Lists that the service pages. The page is in the address, so that Back returns to it.

const asOffset = (text) => Math.max(Math.trunc(text) || 0, 0);

export const windowOf = (query) => ({ search: query.search?.trim(), offset: asOffset(query.offset), limit: PAGE });

export const pages = (view, query, total, gone) =>
  pager(asOffset(query.offset), PAGE, total, (text, offset) => link(text, view, { ...query, offset }, { class: "button", name: text }), gone);

/**
 * Rows that are all at hand, sorted, searched and paged where they stand. A column's fourth entry
 * gives what it sorts by. The address keeps the order and page, under names that start with `id`.
 */
export function sortable(id, query, columns, rows, { kind, searched } = {}) {
  const state = { sort: query[`${id}-sort`] ?? "", offset: asOffset(query[`${id}-offset`]), find: query[`${id}-find`] ?? "" };
  const body = region(html("div", { class: "tall" }));

  function update(changes) {
    Object.assign(state, changes);
    setQuery(Object.fromEntries(Object.entries(state).map(([name, value]) => [`${id}-${name}`, value])));
    const { scrollLeft } = body.element.querySelector(".scroll") ?? {};
    body.element.style.minHeight = `${body.element.offsetHeight}px`; // or a short page would pull the rest up
    draw();
    body.element.querySelector(".scroll")?.scrollTo(scrollLeft, 0);
  }

  function header([title, cellKind, , value], n) {
    const order = { [n]: "ascending", [`-${n}`]: "descending" }[state.sort];
    const next = { ascending: `-${n}`, descending: "" }[order] ?? `${n}`;
    return html("th", { class: cellKind, scope: "col", "aria-sort": order },
      value ? html("button", { class: "sort", name: `${id} column ${n}`, click: () => update({ sort: next, offset: 0 }) }, title) : title);
  }

  function draw() {
    const found = rows.filter((each) => !searched || folded(searched(each)).includes(folded(state.find)));
    const [value, sign] = [state.sort && columns[Math.abs(state.sort)]?.[3], state.sort.startsWith("-") ? -1 : 1];
    if (value) found.sort((a, b) => compare(value(a), value(b), sign));
    body.set(found.length === 0 ? empty("No name matches.") : [
      table(columns, found.slice(state.offset, state.offset + PAGE), kind, header),
      (state.offset > 0 || found.length > PAGE) &&
        pager(state.offset, PAGE, found.length, (text, offset) => html("button", { click: () => update({ offset }) }, text)),
    ]);
  }

  draw();
  const input = ({ target }) => update({ find: target.value, offset: 0 });
  const search = searched && html("input", { class: "find", name: `${id} find`, value: state.find, placeholder: "Find a learner", "aria-label": "Find a learner", input });
  return [search, body.element];
}

/** What is missing comes last either way. */
function compare(a, b, sign) {
  if (a == null || b == null) return (a == null) - (b == null);
  return sign * (typeof a === "string" ? compareText(a, b) : a - b);
}
