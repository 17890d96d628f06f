// The player: it shows one step at the present numbers, and moves between steps.

import { $, DATA, askForHeight, belongsToControl, clamp } from "../../common/page.js";
import { draw } from "../../common/shapes.js";
import { readAddress, writeAddress } from "./address.js";
import { figureHeight, followStep } from "./camera.js";
import { adoptChanges, markLeaves, showExplorer, startExplorer, tell } from "./explorer.js";
import { allIn, pieceOf, restyle, writeNumbers } from "./formulas.js";
import { isSettled, poseQuestion, restartQuiz } from "./quiz.js";
import { live, state } from "./state.js";

const { steps, timeline } = DATA, lastStep = steps.length - 1;
const description = document.createElement("div");
let onShow = []; // each shape, with its element
let hidden = new Set(); // the nodes whose numbers the quiz hides

function writePanel({ phase, title, lines }) {
  document.body.className = phase;
  $("phase").textContent = phase === "seed" ? "backward" : phase;
  $("title").innerHTML = title;
  $("lines").innerHTML = lines.map((line) => `<div>${line}</div>`).join("");
  writeNumbers($("panel"));
}

function drawStep() {
  const step = steps[state.step];
  const shapes = timeline.filter((entry) => entry.start <= state.step && state.step < entry.stop);
  const drawnIn = (id, each) => draw($(id).firstElementChild, each).map((element, n) => [element, each[n]]);
  onShow = [...drawnIn("graph", shapes), ...drawnIn("close", step.closeUp)];
  description.innerHTML = step.description;
  markLeaves($("stage"));
  drawPanel();
}

// While a question is open, the figure hides all that this step has found and has not yet asked.
function drawPanel() {
  writePanel(steps[state.step]);
  const open = $("quiz").checked ? poseQuestion(drawPanel) : [];
  const found = onShow
    .filter(([, shape]) => open.length && shape.start === state.step)
    .flatMap(([element]) => allIn(element, "number").map(pieceOf))
    .filter((piece) => piece.isResult && !isSettled(piece.node));
  hidden = new Set([...open, ...found.map((piece) => piece.node)]);
  writeNumbers($("stage"), hidden);
  writeNumbers(description, hidden);
  for (const [element, shape] of onShow) restyle(element, shape, hidden);
  $("graph").setAttribute("aria-label", description.textContent);
}

function go(to) {
  state.step = clamp(to, 0, lastStep);
  restartQuiz();
  drawStep();
  followStep();
  $("slider").value = state.step;
  $("count").textContent = `${state.step} / ${lastStep}`;
  // A disabled button would lose the focus, and the keys with it.
  $("back").setAttribute("aria-disabled", state.step === 0);
  $("next").setAttribute("aria-disabled", state.step === lastStep);
  if (document.activeElement !== $("slider")) $("guess")?.focus();
  writeAddress();
}

// The panel is as tall as its tallest step, so that the figure stays put.
function layOut() {
  const isAnswering = document.activeElement.id === "guess"; // a phone's keyboard has opened
  if (!isAnswering) {
    const size = (step) => step.lines.join("").length;
    $("panel").style.minHeight = "";
    const heights = [...steps].sort((a, b) => size(b) - size(a)).slice(0, 24).map((step) => {
      writePanel(step);
      return $("panel").offsetHeight;
    });
    $("panel").style.minHeight = `${Math.max(...heights)}px`;
    drawPanel();
  }
  followStep();
  showExplorer();
  const isStacked = $("explorer").offsetLeft === 0, controls = $("explorer").hidden ? 0 : isStacked ? 260 : 520;
  const lesson = figureHeight() + $("panel").offsetHeight;
  askForHeight((isStacked ? lesson + controls : Math.max(lesson, controls)) + document.querySelector("nav").offsetHeight);
}

function followAddress() {
  const { step, isQuiz, changes, unread } = readAddress();
  $("quiz").checked = isQuiz;
  state.step = clamp(step, 0, lastStep);
  if (live) adoptChanges(changes);
  go(step);
  if (unread.length) tell(`The address has numbers that cannot be set here: ${unread.join(", ")}.`);
}

$("slider").max = lastStep;
$("slider").oninput = () => go(+$("slider").value);
$("back").onclick = () => go(state.step - 1);
$("next").onclick = () => go(state.step + 1);
$("quiz").onchange = () => {
  go(state.step);
  showExplorer();
};
addEventListener("keydown", (event) => {
  const moves = { PageDown: 1, PageUp: -1, ArrowRight: 1, ArrowLeft: -1, Home: -Infinity, End: Infinity };
  const move = event.key === " " ? (event.shiftKey ? -1 : 1) : moves[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey || belongsToControl(event)) return;
  event.preventDefault();
  go(state.step + move);
});
startExplorer({
  onChange() {
    restartQuiz();
    drawPanel();
    showExplorer();
    writeAddress();
  },
  onLayout: layOut,
  onFreshProblem: () => $("quiz").checked && go(1),
});
addEventListener("hashchange", followAddress);
addEventListener("resize", layOut);
layOut();
followAddress();
new ResizeObserver(followStep).observe($("stage"));
