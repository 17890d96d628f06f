// New numbers: a fresh problem that can be worked with a pencil.

import { DATA } from "../../common/page.js";
import { changed, evaluate, leaves, live, failedGuard, original } from "./state.js";

const TRIES = 40;
const WEIGHTS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1], INPUTS = [0.5, 1, 1.5, 2];
const anyOf = (xs) => xs[Math.floor(Math.random() * xs.length)];
const results = [...new Set(DATA.pieces.filter((piece) => piece.isResult).map((piece) => piece.node))];

// With `keepsSigns` it stays nearer the lecturer's case, as a logarithm or a root may need.
function drawLeaves(keepsSigns) {
  const targets = leaves.filter((leaf) => leaf.kind === "target"), hot = anyOf(targets);
  const drawOne = (leaf) => {
    if (leaf.kind === "target") return live.hasDistribution ? +(leaf === hot) : anyOf([0, 1]);
    const sign = keepsSigns ? Math.sign(original[leaf.node]) || 1 : anyOf([-1, 1]);
    return sign * anyOf(leaf.kind === "weight" ? WEIGHTS : INPUTS);
  };
  return changed(leaves.filter((leaf) => leaf.kind !== "rate").map((leaf) => [leaf, drawOne(leaf)]));
}

// A zero teaches little, and a tiny or huge number is tedious to carry.
function awkwardness(values) {
  const ofOne = (size) => (size === 0 ? 0.5 : size < 1e-10 ? 20 : size < 0.001 ? 1 : size < 1000 ? 0 : size < Infinity ? 3 : 1000);
  return failedGuard(values) ? Infinity : results.reduce((sum, node) => sum + ofOne(Math.abs(values[node])), 0);
}

export function freshProblem() {
  let best = null;
  for (let n = 0; n < TRIES && !(best?.score <= 0.08 * results.length); n++) {
    const values = evaluate(drawLeaves(n >= TRIES / 2)), score = awkwardness(values);
    if (!best || score < best.score) best = { values, score };
  }
  return best.values;
}
