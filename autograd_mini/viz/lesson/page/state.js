// The lesson's graph, and the numbers that are in it now.

import { OPS } from "../../common/ops.js";
import { DATA } from "../../common/page.js";
import { rounded } from "../../common/numbers.js";

// A node is a number, or an op's name and the indices of its operands, which come before it.
const { nodes } = DATA, isInner = Array.isArray;
export const { live } = DATA;
export const leaves = live?.leaves ?? [];
export const original = Float64Array.from(nodes, (node) => (isInner(node) ? NaN : Number(node)));

// For each inner node, a function from all the values to its own. A plot calls them many times.
const formulas = nodes.map((node) => {
  if (!isInner(node)) return null;
  const [name, ...operands] = node, op = OPS[name], [a, b] = operands;
  if (operands.length === 1) return (values) => op(values[a]);
  if (operands.length === 2) return (values) => op(values[a], values[b]);
  return (values) => op(...operands.map((n) => values[n]));
});

// Each node's value, up to node `last`, from those of the leaves in `start`.
export function evaluate(start, last = nodes.length - 1) {
  const results = start.slice();
  for (let n = 0; n <= last; n++) if (formulas[n]) results[n] = formulas[n](results);
  return results;
}

export const state = { values: evaluate(original), step: 0 };

// What a calculator gives for a node, from its operands and constants as they are printed.
export function calculate(result, operands, digits) {
  const known = new Map(operands.map((n) => [n, rounded(state.values[n], digits)]));
  const valueOf = (n) => {
    if (!known.has(n)) {
      const node = nodes[n];
      known.set(n, isInner(node) ? OPS[node[0]](...node.slice(1).map(valueOf)) : rounded(state.values[n], digits));
    }
    return known.get(n);
  };
  return valueOf(result);
}

// The present values with some leaves changed: a list of pairs, each a leaf and its number.
export function changed(changes, start = state.values) {
  const values = start.slice();
  for (const [leaf, x] of changes) values[leaf.node] = x;
  return values;
}

// Why the steps do not hold at these values, if they do not.
export const failedGuard = (values) => live.guards.find(([test, holds]) => (values[test] !== 0) !== holds)?.[2];

// Take up new numbers for the leaves; or else leave all as it is, and return the reason.
export function setLeaves(start) {
  const values = evaluate(start), reason = failedGuard(values);
  if (!reason) state.values = values;
  return reason;
}

// One step of gradient descent.
export const descended = (values) =>
  changed(leaves.filter((leaf) => leaf.learns).map((leaf) => [leaf, values[leaf.updated]]), values);
