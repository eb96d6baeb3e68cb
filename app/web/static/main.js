// Signing in, and showing the view that the address names.

import { key } from "./api.js";
import { card, html, soft } from "./dom.js";
import { learner } from "./views/learner.js";
import { items, learners } from "./views/lists.js";
import { overview } from "./views/overview.js";
import { study } from "./views/study.js";

const VIEWS = new Map(Object.entries({ overview, learners, learner, items, study }));
const [main, nav, signOut, alert] = ["main", "nav", "#sign-out", "#alert"].map((selector) =>
  document.querySelector(selector));

let latest = 0;

async function show() {
  if (location.hash.startsWith("#key=")) {
    key.set(location.hash.slice("#key=".length));
    history.replaceState(null, "", "#/overview");
  }
  const turn = ++latest;
  alert.hidden = true;
  if (!key.get()) return signIn();
  const [name, query] = location.hash.slice(2).split("?");
  const view = VIEWS.get(name) ?? overview;
  let content;
  try {
    content = await view(Object.fromEntries(new URLSearchParams(query)));
  } catch (error) {
    if (error.status === 401 || error.status === 403) return signIn(`Refused: ${error.message}.`);
    content = [card("This page could not be shown", error.message)];
  }
  if (turn !== latest) return; // a later click has overtaken this one
  nav.hidden = signOut.hidden = false;
  for (const link of nav.children) {
    link.ariaCurrent = link.hash.startsWith(`#/${view.name}`) ? "page" : null;
  }
  main.replaceChildren(...content);
  scrollTo(0, 0);
}

function signIn(message = "Enter an admin key. It is kept only until this tab closes.") {
  key.forget();
  nav.hidden = signOut.hidden = true;
  const input = html("input", { type: "password", required: "", pattern: "\\s*[!-~]+\\s*", "aria-label": "Admin key" });
  const submit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    show();
  };
  main.replaceChildren(html("form", { class: "card sign-in", submit },
    html("h1", {}, "Sign in"), soft(message), input, html("button", { class: "main" }, "Open the dashboard")));
  input.focus();
}

signOut.addEventListener("click", () => signIn());
addEventListener("hashchange", show);
addEventListener("unhandledrejection", ({ reason }) => {
  alert.textContent = reason.message;
  alert.hidden = false;
});
show();
