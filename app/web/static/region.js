// Parts of the page that wait for the service. Every request's result is shown through one.

import { button, html, keepingFocus, notice } from "./dom.js";

/**
 * `load(make)` fills the region with what `make` gives, unless a later load or `set` has overtaken
 * it, and says whether it did. Meanwhile the old content stays, and its buttons do nothing. A failure
 * takes its place, with what `explain` gives and a retry, so `make` must be safe to repeat.
 */
export function region(element = html("div", { class: "stack" })) {
  let latest;

  function set(content) {
    latest = null;
    element.ariaBusy = null;
    keepingFocus(element, () => element.replaceChildren(...[content].flat(2).filter(Boolean)));
  }

  async function load(make, explain = () => []) {
    const turn = (latest = Symbol());
    element.ariaBusy = "true";
    const content = await make().catch((error) => {
      if (error.status === undefined) reportError(error); // a fault of ours, not the service's
      return notice(error.message, explain(), button("Try again", () => load(make, explain), { class: "main" }));
    });
    if (turn !== latest) return false;
    set(content);
    return true;
  }

  return { element, load, set };
}

/** Run `work` every so often, for as long as `element` is on the page and the page is in view. */
export function repeat(element, pauseMs, work) {
  setTimeout(async () => {
    if (!element.isConnected) return;
    if (!document.hidden) await work();
    repeat(element, pauseMs, work);
  }, pauseMs);
}
