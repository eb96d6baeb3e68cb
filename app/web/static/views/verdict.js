// Whether the model can be trusted, judged only on answers that it had not seen.

import { chart, dot, evenly, legend, line } from "../chart.js";
import { card, code, empty, html, link, pair, soft, svg } from "../dom.js";
import { count, counted, finePercent, percent } from "../format.js";
import { table } from "../table.js";

export const FEWEST_TO_PLOT = 20;
const FEWEST_LEARNERS = 5; // so that one person trying things out does not speak for a school

/** By verdict: the kind of its colour, a few words, and a sentence. */
export const VERDICTS = {
  good: ["", "trustworthy", "It predicts clearly better than a constant guess, and its percentages are about right."],
  miscalibrated: ["warm", "useful, but off", "It predicts better than a constant guess, but its percentages are off."],
  no_better: ["warm", "not proven", "It does not predict clearly better than a constant guess."],
  worse: ["warm", "not trustworthy", "It predicts worse than a constant guess."],
  too_few: ["plain", "too early to tell", "A verdict needs 200 reviews that the model has not seen."],
};

export const compared = (predicted, observed, reviews) =>
  `${percent(predicted)} predicted, ${percent(observed)} observed in ${counted(reviews, "review")}`;

const isEnough = (check) => check && check.verdict !== "too_few";

/** The defaults are judged on the reviews that a fit would hold out, so that its verdict can be set beside theirs. */
export function verdict({ accuracy: { held_out, since_fit }, model_version }, { scores }) {
  const isFitted = "held_out" in scores;
  const isLaterBroad = isFitted && isEnough(since_fit) && !(isEnough(held_out) && since_fit.learners < Math.min(held_out.learners, FEWEST_LEARNERS));
  const leading = isLaterBroad ? since_fit : held_out ?? since_fit;
  const [kind, words, sentence] = VERDICTS[leading?.verdict ?? "too_few"];
  const checks = [["Held out", held_out], ["Since fit", isFitted && since_fit]].filter(([, check]) => check);
  const basis = isEnough(leading) && ` Judged on ${counted(leading.reviews, "review")} by ${counted(leading.learners, "learner")}, ${
    !isFitted ? "those that a fit would hold out" : leading === held_out ? "held out of its fit" : "which came after its fit"}.`;
  return pair(
    html("section", { class: "card" },
      html("h2", { class: `verdict ${kind}` }, `Model ${model_version}: ${words}`),
      html("p", {}, sentence, basis), againstRival(scores), advice(leading, leading === held_out, isFitted),
      checks.length > 0 && measures(checks)),
    card("Calibration", ["Of the reviews given each chance, how many were passed.",
      isEnough(leading) && ` In all: ${compared(leading.predicted, leading.observed, leading.reviews)}.`], isEnough(leading)
      ? calibrationChart(leading.bins) : empty("This is drawn once there is a verdict.")));
}

function againstRival({ held_out, compared_with }) {
  if (!held_out) return null;
  const [own, rival] = [held_out.log_loss, held_out.active_log_loss].map((loss) => loss.toFixed(3));
  const word = own === rival ? "as well as" : held_out.log_loss < held_out.active_log_loss ? "better than" : "worse than";
  return html("p", { class: "advice" },
    `On the held-out reviews, it did ${word} ${compared_with ? `version ${compared_with}` : "the defaults"} did on the same ones: a log loss of ${own} against ${rival}, with learners weighted as in a fit.`);
}

function advice(check, isHeldOut, isFitted) {
  const say = (...text) => html("p", { class: "advice" }, text);
  if (check?.verdict === "good") return !isFitted && say(link("Fit it to your learners", "model"), " to do better still.");
  if (!isFitted) return say(link("Fit it to your learners", "model"), ": it has not learnt from them yet.");
  if (!isEnough(check)) return say("Wait for more reviews, or ", link("see how earlier versions did", "model"), ".");
  return isHeldOut
    ? say("Run ", code("recall audit"), " to see what the data lacks, and ", link("check for broken items", "items", { show: "suspect" }), ". More reviews usually help.")
    : say(link("Fit again, or roll back", "model"), " if an earlier version did better.");
}

function measures(checks) {
  const known = (show) => (check) => (isEnough(check) ? show(check) : "–");
  const rows = [
    ["Reviews", "all unseen by the model", (check) => count(check.reviews) + (isEnough(check) ? "" : ", too few")],
    ["Log loss", "lower is better", known((check) => check.log_loss.toFixed(3))],
    ["A constant's log loss", "always guessing the pass rate", known((check) => check.constant_log_loss.toFixed(3))],
    ["Calibration error", "the mean gap between predicted and passed", known((check) => finePercent(check.calibration_error))],
  ];
  return table([
    ["", "", ([title, note]) => [title, soft(note)]],
    ...checks.map(([title, check]) => [title, "number", ([, , show]) => show(check)]),
  ], rows, "measures");
}

function calibrationChart(all) {
  const bins = all.filter(({ reviews }) => reviews >= FEWEST_TO_PLOT);
  const axis = { low: 0, high: 1, ticks: () => evenly(0, 1, 4), label: percent };
  return [
    chart("Observed against predicted recall", axis, axis, (x, y) => {
      const edge = (side) => bins.map((bin) => [x(bin.predicted), y(bin[side])]);
      return [
        svg("polygon", { class: "band", points: [...edge("low"), ...edge("high").reverse()].join(" ") }),
        line("guide", [[x(0), y(0)], [x(1), y(1)]]),
        line("line", edge("observed")),
        bins.map((bin) => dot("", x(bin.predicted), y(bin.observed), compared(bin.predicted, bin.observed, bin.reviews))),
      ];
    }),
    legend(["passed (up) against predicted (across), 95% band", "line"], ["perfect", "guide"]),
  ];
}
