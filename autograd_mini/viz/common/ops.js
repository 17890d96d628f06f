// The forward function of each op in the engine's table, with its results at NaN and infinity.
// There is no derivative here: the gradients come as nodes of the graph.

const LARGEST = Number.MAX_VALUE;
const total = (xs) => xs.reduce((a, b) => a + b, 0);
const larger = (a, b) => (a > b || Number.isNaN(a) ? a : b);
const smaller = (a, b) => (a < b || Number.isNaN(a) ? a : b);
const shiftOf = (xs) => Math.min(xs.reduce((top, x) => (x > top ? x : top), -LARGEST), LARGEST);

// A sum that keeps what each addition rounds away (Neumaier's).
function carefulTotal(xs) {
  let [sum, lost] = [0, 0];
  for (const x of xs) {
    const next = sum + x;
    lost += Math.abs(sum) >= Math.abs(x) ? sum - next + x : x - next + sum;
    sum = next;
  }
  return Number.isFinite(sum) ? sum + lost : sum;
}

// As in Python, a remainder has the sign of the divisor.
function remainder(a, b) {
  const rest = a % b;
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

// JavaScript has no error function. A power series serves near 0, and a continued fraction beyond.
const gaussian = (x) => Math.exp(-x * x) / Math.sqrt(Math.PI);

function erf(x) {
  if (Math.abs(x) >= 1) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let series = 1;
  for (let n = 20; n > 0; n--) series = 1 + (2 * x * x * series) / (2 * n + 1);
  return 2 * x * gaussian(x) * series;
}

function erfc(x) {
  if (x < 1) return 1 - erf(x);
  let fraction = x;
  for (let n = 200; n > 0; n--) fraction = x + n / 2 / fraction;
  return gaussian(x) / fraction;
}

export const OPS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : b === 2 ? a * a : a ** b),
  neg: (x) => -x,
  pos: (x) => x,
  stop: (x) => x,
  abs: Math.abs,
  mod: remainder,
  floor: Math.floor,
  floordiv: (a, b) => (b === 0 ? a / b : Math.round((a - (a % b)) / b) - (remainder(a, b) !== a % b)),
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  sqrt: Math.sqrt,
  sin: Math.sin,
  cos: Math.cos,
  tan: Math.tan,
  atan: Math.atan,
  atan2: Math.atan2,
  hypot: Math.hypot,
  erf: erf,
  erfc: erfc,
  tanh: Math.tanh,
  sech2: (x) => (4 * Math.exp(-2 * Math.abs(x))) / (1 + Math.exp(-2 * Math.abs(x))) ** 2,
  sigmoid: (x) => (x >= 0 ? 1 : Math.exp(x)) / (1 + Math.exp(-Math.abs(x))),
  softplus: (x) => (x > 0 ? x : 0) + Math.log1p(Math.exp(-Math.abs(x))),
  relu: (x) => (x <= 0 ? 0 : x),
  leaky_relu: (x, leak) => (x > 0 ? x : leak * x),
  maximum: larger,
  minimum: smaller,
  clip: (x, low, high) => smaller(larger(x, low), high),
  where: (test, a, b) => (test !== 0 ? a : b),
  lt: (a, b) => +(a < b),
  le: (a, b) => +(a <= b),
  gt: (a, b) => +(a > b),
  ge: (a, b) => +(a >= b),
  eq: (a, b) => +(a === b),
  ne: (a, b) => +(a !== b),
  sign: Math.sign,
  step: (a, b) => (a > b ? 1 : a < b ? 0 : a === b ? 0.5 : NaN),
  sum: (...xs) => total(xs),
  mean: (...xs) => total(xs) / xs.length,
  dot: (...xs) => {
    let sum = 0;
    for (let i = 0, half = xs.length / 2; i < half; i++) sum += xs[i] * xs[half + i];
    return sum;
  },
  max: (...xs) => xs.reduce(larger),
  min: (...xs) => xs.reduce(smaller),
  summ1: (...xs) => carefulTotal([...xs, -1]),
  shift: (...xs) => shiftOf(xs),
  logsumexp: (...xs) => {
    const top = shiftOf(xs);
    return top + Math.log1p(OPS.summ1(...xs.map((x) => Math.exp(x - top))));
  },
};
