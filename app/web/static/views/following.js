// Keeping a page in step with fits and the warming of learners, which go on in the background.

import { get } from "../api.js";
import { button, code, html, notice, soft } from "../dom.js";
import { counted, moment, percent } from "../format.js";
import { region, repeat } from "../region.js";

const POLL_MS = 1500;
const WORKER_LATE_MS = 15_000;

export const isFitted = (version) => "held_out" in version.scores;
export const isUnfinished = (fit) => fit.state === "queued" || fit.state === "running";

/**
 * `body` shows `draw(models, change)`, and is drawn again only when the versions or fits change,
 * so that its buttons hold still. `change(request)` makes a request and shows the outcome.
 */
export async function following(draw) {
  const [progress, body] = [region(html("div", { class: "status" })), region()];
  const gist = ({ models, fits, rollback_holds }) => JSON.stringify([models, fits.map(isUnfinished), fits[0]?.id, rollback_holds]);
  let drawn, mostWaiting = 0;

  function report(models) {
    mostWaiting = models.users_waiting && Math.max(mostWaiting, models.users_waiting);
    progress.set(status(models, 1 - models.users_waiting / mostWaiting));
  }

  const change = (request) => body.load(async () => {
    drawn = null; // so that no poll draws over a failure
    await request?.();
    request = null; // a retry must not make it again
    const models = await get("models");
    report(models);
    const content = await draw(models, change);
    drawn = gist(models);
    const [fit] = models.fits;
    return [fit?.state === "failed" && notice(`The latest fit, of ${moment(fit.requested_at)}, failed`, soft(`Reason: ${fit.message}.`)), content];
  }, () => request && [soft("The change may not have been made."), button("Show how things stand", () => change())]);

  await change();
  repeat(body.element, POLL_MS, () => get("models").then(
    (models) => (drawn && drawn !== gist(models) ? change() : report(models)),
    (error) => progress.set(html("p", { role: "alert" }, `${error.message} This page may be out of date.`))));
  return { progress: progress.element, body: body.element };
}

function status({ fits, users_waiting, active_version }, shareMoved) {
  const bar = (text, value) => html("label", {}, text, html("progress", { value }));
  const fit = fits.find(({ state }) => state === "running") ?? fits.find(isUnfinished);
  if (fit?.state === "running") return fit.stage ? bar(`${fit.stage}: ${percent(fit.share)}`, fit.share) : bar("Starting the fit");
  if (users_waiting) return bar(`Version ${active_version} answers everyone. Preparing learners ahead: ${counted(users_waiting, "learner")} to go`, shareMoved);
  return fit && bar(Date.now() - Date.parse(fit.requested_at) < WORKER_LATE_MS
    ? "A fit is waiting to start" : ["The fit is still waiting. Is ", code("recall worker"), " running?"]);
}
