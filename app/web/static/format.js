// Numbers and times in words.

export const DAY = 86_400_000;

export const count = (number) => number.toLocaleString();
export const plural = (number, thing) => `${thing}${number === 1 ? "" : "s"}`;
export const counted = (number, thing) => `${count(number)} ${plural(number, thing)}`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const finePercent = (share) => `${(100 * share).toFixed(1)}%`;
export const sum = (rows, value) => rows.reduce((total, each) => total + value(each), 0);

/** A name, with a mark for each space that would not show: at an end, repeated, or of a rare kind. */
export const legible = (name) =>
  name.replace(/^ +| +$| {2,}|[^\S ]|[\u00ad\u200b\u2060]/g, (spaces) => (spaces[0] === " " ? "␣" : "⍽").repeat(spaces.length));

export const itemName = ({ item, label }) => label ?? legible(item);

const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" }; // Unicode does not take these apart

/** For searching, as the service does: without case or accents, and with one kind of apostrophe, hyphen and space. */
export const folded = (text) => text.replace(/[‘’ʼ`´]/g, "'").normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase()
  .replace(/[øłđıς]/g, (letter) => PLAIN_LETTERS[letter]).replace(/[‐-—]/g, "-").replace(/\s+/g, " ").trim();

/** `time` is a moment, shown in the viewer's zone, or a bare date, shown as it is. */
export function date(time, more = {}) {
  const isBare = typeof time === "string" && time.length === 10;
  const style = { month: "short", day: "numeric", timeZone: isBare ? "UTC" : undefined, ...more };
  return new Date(time).toLocaleDateString(undefined, style);
}

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function span(days) {
  const units = [["years", 365, 2], ["months", 30.4, 2], ["days", 1, 1.5], ["h", 1 / 24, 1.5]];
  const [unit, size] = units.find(([, size, from]) => days >= size * from) ?? ["min", 1 / 1440];
  return `${Math.max(Math.round(days / size), 1)} ${unit}`;
}

export function fromNow(time) {
  if (!time) return "–";
  const days = (Date.parse(time) - Date.now()) / DAY;
  if (Math.abs(days) < 1 / 1440) return "just now";
  return days > 0 ? `in ${span(days)}` : `${span(-days)} ago`;
}
