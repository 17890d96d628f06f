// What part of the figure is in view: all of it if that is legible, or else the step's part of it,
// or else a close-up beside a map. And panning and zooming by hand.

import { $, DATA, clamp, isInNotebook } from "../../common/page.js";
import { aim, centred, scaleToFit } from "../../common/shapes.js";
import { state } from "./state.js";

const SUBSCRIPT = 12.8; // its size in pixels, at scale 1
const { bounds } = DATA, figure = $("graph"), closeUp = $("close"), stage = $("stage");
let camera = centred(bounds, 1);

// On a large screen the figure's text grows with the formulas.
const growth = () => Math.max(1, parseFloat(getComputedStyle($("panel")).fontSize) / 20.5);

function look(to) {
  camera = to;
  aim(figure, camera);
}

function fit() {
  closeUp.hidden = true;
  figure.classList.remove("map");
  look(centred(bounds, Math.min(scaleToFit(figure, bounds), (isInNotebook ? 1.3 : 1.9) * growth())));
}

export function followStep() {
  const { focus, closeBounds } = DATA.steps[state.step], isHall = innerWidth >= 1100 && !isInNotebook;
  const legible = (growth() * (isHall ? 16.1 : 12.1)) / SUBSCRIPT;
  // Seeing everything is worth some size, and more of it while numbers are being changed.
  const smallestWhole = $("explorer").hidden ? legible * (isHall ? 0.75 : 0.8) : 0.6;
  fit();
  const wholeScale = camera.scale;
  if (wholeScale >= smallestWhole) return;
  if (scaleToFit(figure, focus) >= legible) return look(framing(focus, legible));
  closeUp.hidden = false;
  figure.classList.add("map");
  const closeScale = Math.min(scaleToFit(closeUp, closeBounds), 1.3 * legible);
  if (closeScale < 1.3 * wholeScale) return fit(); // it would gain too little
  look(centred(bounds, Math.min(scaleToFit(figure, bounds), legible)));
  aim(closeUp, centred(closeBounds, closeScale));
}

// The height that the figure needs in a notebook, at the width that it has.
export function figureHeight() {
  const [width, height] = [bounds[2] - bounds[0], bounds[3] - bounds[1]];
  const scale = clamp(stage.clientWidth / width, 0.95, 1.3);
  return clamp(scale * height + 16, width * 0.76 > stage.clientWidth ? 300 : 120, 520);
}

// Centre on `focus`, but show no more of the blank beyond the figure than need be.
function framing(focus, scale) {
  const { x, y } = centred(focus);
  const within = (at, low, high, half) => (high - low < 2 * half ? (low + high) / 2 : clamp(at, low + half, high - half));
  return {
    x: within(x, bounds[0], bounds[2], figure.clientWidth / 2 / scale),
    y: within(y, bounds[1], bounds[3], figure.clientHeight / 2 / scale),
    scale,
  };
}

// Zoom by `factor`, keeping still whatever is at (x, y) on the screen.
function zoom(factor, x = figure.clientWidth / 2, y = figure.clientHeight / 2) {
  if (!closeUp.hidden) fit();
  const shift = (1 - 1 / factor) / camera.scale;
  look({
    x: camera.x + (x - figure.clientWidth / 2) * shift,
    y: camera.y + (y - figure.clientHeight / 2) * shift,
    scale: camera.scale * factor,
  });
}

$("in").onclick = () => zoom(1.3);
$("out").onclick = () => zoom(1 / 1.3);
$("fit").onclick = fit;
stage.onwheel = (event) => {
  if (parent !== window && !event.ctrlKey) return; // inside another page, the wheel scrolls that
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 500), event.clientX, event.clientY);
};

const fingers = new Map();
stage.onpointerdown = (event) => {
  if (event.target.closest(".editable")) return; // that drags the number
  stage.setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, event);
};
stage.onpointerup = stage.onpointercancel = (event) => fingers.delete(event.pointerId);
stage.onpointermove = (event) => {
  const before = fingers.get(event.pointerId);
  if (!before) return;
  fingers.set(event.pointerId, event);
  const other = [...fingers.values()].find((finger) => finger !== event);
  const reach = (finger) => Math.hypot(finger.x - other.x, finger.y - other.y) || 1;
  if (other) return zoom(reach(event) / reach(before), other.x, other.y);
  const [dx, dy] = [event.x - before.x, event.y - before.y];
  look({ ...camera, x: camera.x - dx / camera.scale, y: camera.y - dy / camera.scale });
};
