// Signing in, and showing the view that the address names.

import { isTeacher, key } from "./api.js";
import { code, controlIn, html, identity, notice, soft } from "./dom.js";
import { region } from "./region.js";
import { assignment, setWork } from "./views/assignments.js";
import { classes, oneClass } from "./views/classes.js";
import { experiments } from "./views/experiments.js";
import { items } from "./views/items.js";
import { learner } from "./views/learner.js";
import { learners } from "./views/learners.js";
import { model } from "./views/model.js";
import { overview } from "./views/overview.js";
import { forgetUnsaved, study } from "./views/study.js";

// The first of each is the one to start on.
const TEACHERS_VIEWS = { classes, class: oneClass, assignment, "set-work": setWork, learner };
const ADMINS_VIEWS = { overview, model, learners, items, experiments, study, ...TEACHERS_VIEWS };
const SECTIONS = { class: "classes", assignment: "classes", "set-work": "classes", learner: "learners" };

const [main, nav, signOut] = ["main", "nav", "#sign-out"].map((selector) => document.querySelector(selector));
const page = region(main);
const places = new Map(); // where the reader was, by entry of the browser's history
let shown; // the entry on screen

async function show() {
  if (location.hash.startsWith("#key=")) {
    key.set(location.hash.slice("#key=".length));
    history.replaceState(null, "", "#/");
  }
  if (!key.get()) return signIn();
  if (!history.state) history.replaceState(Math.random(), "");
  places.set(shown, { top: scrollY, focus: identity(document.activeElement) });
  shown = undefined;

  const [path, query] = location.hash.slice(2).split("?");
  const views = isTeacher() ? TEACHERS_VIEWS : ADMINS_VIEWS;
  const name = Object.hasOwn(views, path) ? path : Object.keys(views)[0];
  if (!(await page.load(() => views[name](Object.fromEntries(new URLSearchParams(query)))))) return;
  document.title = [main.querySelector("h1")?.textContent, "Recall"].filter(Boolean).join(" · ");
  nav.hidden = signOut.hidden = false;
  for (const link of nav.children) {
    link.hidden = !Object.hasOwn(views, link.hash.slice(2));
    link.ariaCurrent = link.hash === `#/${SECTIONS[name] ?? name}` ? "page" : null;
  }
  shown = history.state;
  const place = places.get(shown);
  if (place) controlIn(main, place.focus)?.focus({ preventScroll: true });
  scrollTo(0, place?.top ?? 0);
}

function signIn(refusal) {
  key.forget();
  nav.hidden = signOut.hidden = true;
  document.title = "Sign in · Recall";
  const input = html("input", { type: "password", required: "", pattern: "\\s*[!-~]+\\s*", "aria-label": "Admin key", placeholder: "Admin key" });
  const submit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    show();
  };
  page.set(html("form", { class: "card sign-in", submit },
    html("h1", {}, "Sign in"), refusal && notice(refusal), input, html("button", { class: "main" }, "Open the dashboard"),
    soft("The key is ", code("RECALL_API_KEY"), " if you set that. Otherwise the first start wrote it to ", code("admin.key"),
      " in the data folder, and printed the path. ", code("recall keys create --scope admin"), " makes another."),
    soft("It is kept only until this tab closes. A teacher needs no key: open the link that your app gives you.")));
  input.focus();
}

history.scrollRestoration = "manual";
signOut.addEventListener("click", () => {
  forgetUnsaved();
  signIn();
});
nav.addEventListener("click", ({ target }) => target.hash === location.hash && show());
addEventListener("hashchange", show);
// The browser may keep this page for Back, and the key may be forgotten meanwhile by a later copy of it.
addEventListener("pagehide", () => {
  places.set(shown, { top: scrollY, focus: identity(document.activeElement) });
  [shown, document.title] = [undefined, "Recall"];
  page.set([]);
});
addEventListener("pageshow", ({ persisted }) => persisted && show());
addEventListener("refused", ({ detail: status }) => signIn(
  isTeacher() ? "That link has expired, or has been withdrawn. Ask your app for a new one."
    : status === 403 ? "Refused: that key is not an admin key." : "Refused: that key is wrong, or has been revoked."));
show();
