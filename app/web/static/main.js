// Signing in, and showing the view that the address names.

import { key } from "./api.js";
import { code, controlIn, html, identity, notice, soft } from "./dom.js";
import { region } from "./region.js";
import { classes, oneClass } from "./views/classes.js";
import { experiments } from "./views/experiments.js";
import { items } from "./views/items.js";
import { learner } from "./views/learner.js";
import { learners } from "./views/learners.js";
import { model } from "./views/model.js";
import { overview } from "./views/overview.js";
import { study } from "./views/study.js";

const VIEWS = new Map(Object.entries({ overview, model, classes, class: oneClass, learners, learner, items, experiments, study }));
const [main, nav, signOut] = ["main", "nav", "#sign-out"].map((selector) => document.querySelector(selector));
const page = region(main);
const places = new Map(); // where the reader was, by entry of the browser's history
let shown; // the entry on screen

async function show() {
  if (location.hash.startsWith("#key=")) {
    key.set(location.hash.slice("#key=".length));
    history.replaceState(null, "", "#/overview");
  }
  if (!key.get()) return signIn();
  if (!history.state) history.replaceState(Math.random(), "");
  places.set(shown, { top: scrollY, focus: identity(document.activeElement) });
  shown = undefined;

  const [path, query] = location.hash.slice(2).split("?");
  const name = VIEWS.has(path) ? path : "overview";
  if (!(await page.load(() => VIEWS.get(name)(Object.fromEntries(new URLSearchParams(query)))))) return;
  nav.hidden = signOut.hidden = false;
  for (const link of nav.children) link.ariaCurrent = link.hash.startsWith(`#/${name}`) ? "page" : null;
  shown = history.state;
  const place = places.get(shown);
  if (place) controlIn(main, place.focus)?.focus({ preventScroll: true });
  scrollTo(0, place?.top ?? 0);
}

function signIn(refusal) {
  key.forget();
  nav.hidden = signOut.hidden = true;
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
    soft("It is kept only until this tab closes.")));
  input.focus();
}

history.scrollRestoration = "manual";
signOut.addEventListener("click", () => signIn());
nav.addEventListener("click", ({ target }) => target.hash === location.hash && show());
addEventListener("hashchange", show);
addEventListener("refused", ({ detail: status }) =>
  signIn(status === 403 ? "Refused: that key is not an admin key." : "Refused: that key is wrong, or has been revoked."));
show();
