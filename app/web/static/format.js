// Numbers and times in words.

export const DAY = 86_400_000;

export const count = (number) => number.toLocaleString();
export const counted = (number, thing) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const finePercent = (share) => `${(100 * share).toFixed(1)}%`;
export const sum = (rows, value) => rows.reduce((total, each) => total + value(each), 0);
export const itemName = ({ item, label }) => label ?? item;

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
