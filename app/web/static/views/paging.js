// Lists whose page is in the address, so that Back returns to it.

import { link, pager } from "../dom.js";

export const PAGE = 50;

export const offsetOf = (query) => Math.max(Math.trunc(query.offset) || 0, 0);

export const windowOf = (query) => ({ search: query.search?.trim(), offset: offsetOf(query), limit: PAGE });

export const pages = (view, query, total) =>
  pager(offsetOf(query), PAGE, total, (text, offset) => link(text, view, { ...query, offset }, { class: "button", name: text }));
