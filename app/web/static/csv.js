// Saving rows as a file for a spreadsheet.

import { html } from "./dom.js";

/** A spreadsheet would run text that starts like a formula, so that gets an apostrophe. */
const cell = (value) => (typeof value === "string" ? `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"` : value ?? "");

export function saveCsv(name, fields, rows) {
  const lines = [fields, ...rows.map((each) => fields.map((field) => each[field]))].map((values) => `${values.map(cell).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })); // Excel reads UTF-8 only after that mark
  html("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
