import { get, post, remove } from "../api.js";
import { badge, button, card, heading, html, row, soft } from "../dom.js";
import { counted, finePercent, moment } from "../format.js";
import { table } from "../table.js";
import { following, isFitted, isUnfinished } from "./following.js";
import { VERDICTS } from "./verdict.js";

export async function model() {
  const { progress, body } = await following(async (state, change) => {
    const { models, fits, active_version, rollback_holds, rollback_version } = state;
    const activate = (version) => () => change(() => post(`models/${version}/activate`));
    const isEmpty = models.length === 1 && !(await get("users", { limit: 1 })).total;
    return [
      card(`Version ${active_version} is in use`, rollback_holds
        ? "A rollback holds: new fits are stored but not activated, until you release it or activate a newer version."
        : "A new fit is checked on reviews that were held out of it, and takes over unless it does worse or moves intervals far without evidence.",
        row(
          button("Fit now", () => change(() => post("models")), { class: "main", disabled: (isEmpty || fits.some(isUnfinished)) && "" }),
          isEmpty && soft("There is nothing to fit yet. The first fit starts by itself, once there are enough events."),
          rollback_version && button(`Roll back to version ${rollback_version}`, activate(rollback_version)),
          rollback_holds && button("Release the hold", () => change(() => remove("models/hold"))))),
      card("Versions", "Log loss is the error on held-out reviews; lower is better. Intervals are the gaps between reviews, against the version then in use.",
        table([
          ["Version", "", (each) => [html("strong", {}, each.version), " ", each.active && badge("active")]],
          ["Made", "", (each) => [moment(each.created_at), soft(isFitted(each) ? `from ${counted(each.events, "event")}` : "the shipped defaults")]],
          ["Held-out check", "", ({ scores }) => check(scores)],
          ["Intervals", "", ({ scores }) => shift(scores.due_shift)],
          ["State", "state", (each) => standing(each, state)],
          ["", "number", (each) => !each.active && !each.pruned && button("Activate", activate(each.version), { class: "small", name: `activate ${each.version}` })],
        ], models.toReversed(), "stacked")),
    ];
  });
  return [heading("Model", progress), body];
}

function check({ held_out, compared_with, accuracy }) {
  if (!held_out) return held_out === null ? "too few reviews to check" : "–";
  const [kind, words] = VERDICTS[accuracy?.verdict] ?? [];
  return [
    `Log loss ${held_out.log_loss.toFixed(3)}, against ${held_out.active_log_loss.toFixed(3)} for ${compared_with ? `version ${compared_with}` : "the defaults"}`,
    soft(words && badge(words, kind), counted(held_out.reviews, "review"),
      accuracy && accuracy.verdict !== "too_few" && `, calibration error ${finePercent(accuracy.calibration_error)}`),
  ];
}

function shift(moved) {
  const times = (ratio) => `×${ratio.toFixed(2)}`;
  return moved?.ratio_median ? [`${times(moved.ratio_median)} at the median`, soft(`8 in 10 from ${times(moved.ratio_p10)} to ${times(moved.ratio_p90)}`)] : "–";
}

/** From the present state: a fit's own message tells only how things stood when it ended. */
function standing(each, { active_version, rollback_holds }) {
  const { objection, held_out } = each.scores;
  const passed = objection === null && (held_out ? "It passed the checks for taking over." : "Nothing spoke against it."); // 0.1.0 stored no objections
  if (each.active) return ["In use", soft(rollback_holds ? "Rolled back to." : objection ? `Activated by hand, although ${objection}.` : passed)];
  if (each.pruned) return ["Removed", soft("Only its scores are kept.")];
  if (each.ever_active) return each.rolled_back ? "Rolled back from" : "Replaced";
  const kept = rollback_holds && each.version > active_version ? " But a rollback holds." : " But it was made during a hold, or with activation off.";
  return ["Not activated", soft(objection ? `Because ${objection}.` : passed && passed + kept)];
}
