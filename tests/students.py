"""Simulated students, in plain NumPy. Each makes `slips`, and rounds every step with `r`."""

import numpy as np


def exact(x):
    return x


def pencil(x):
    return np.round(x, 3)


def sigma(x):
    return 1 / (1 + np.exp(-x))


def errors_below(weights, errors, slips, r):
    """Σ over the units above; `weights` has a row for each unit below."""
    terms = r((weights.T if "transposed" in slips else weights) * errors)
    return terms[:, -1] if "one path" in slips else terms.sum(axis=1)


def sigmoid_slope(z, left_out, slips, r):
    z = r(sigma(z)) if "slope at the output" in slips else z
    return 1 if left_out in slips else r(z * (1 - z))


def squared_error(given, lr, slips=(), r=exact):
    z_i, t, w_ij, w_jk = given["z_i"], given["t"], given["w_ij"], given["w_jk"]
    x_j = r(r(w_ij.T * z_i).sum(axis=1) + given["b_j"])
    z_j = r(sigma(x_j))
    x_k = r(r(w_jk.T * z_j).sum(axis=1) + given["b_k"])
    z_k = r(sigma(x_k))
    twice = 2 if "factor" in slips else 1
    E = r(twice / 2 * r((t - z_k) ** 2).sum())
    miss = twice * (z_k - t if "sign" in slips else t - z_k)
    e_k = r(miss * sigmoid_slope(z_k, "no output slope", slips, r))
    dE_dw_jk = r(-np.outer(z_j, e_k))
    if "updated too early" in slips:
        w_jk = r(w_jk - r(lr * dE_dw_jk))
    pull = 1 if "no upstream" in slips else errors_below(w_jk, e_k, slips, r)
    e_j = r(sigmoid_slope(z_j, "no hidden slope", slips, r) * pull * np.ones_like(z_j))
    script = {"x_j": x_j, "z_j": z_j, "x_k": x_k, "z_k": z_k, "E": E, "e_k": e_k, "e_j": e_j}
    gradients = {"w_jk": dE_dw_jk, "b_k": -e_k, "w_ij": r(-np.outer(z_i, e_j)), "b_j": -e_j}
    for name, gradient in gradients.items():
        script |= {f"dE_d{name}": gradient, f"new_{name}": r(given[name] - r(lr * gradient))}
    return script


def softmax(s, r):
    odds = r(np.exp(s))
    return r(odds / odds.sum())


def sigmoid_softmax(given, lr, slips=(), r=exact):
    x, t, V = given["x"], given["t"], given["V"]
    u = r(r(given["W"] * x).sum(axis=1) + given["b"])
    h = r(sigma(u))
    logits = r(r(V * h).sum(axis=1) + given["a"])
    p = softmax(logits, r)
    share = 1 / len(t) if "factor" in slips else 1
    delta = r(share * (p - t if "sign" in slips else t - p))
    delta = r(delta * r(p * (1 - p))) if "softmax twice" in slips else delta
    dl_dV = r(np.outer(delta, h))
    if "updated too early" in slips:
        V = r(V + r(lr * dl_dV))
    pull = 1 if "no upstream" in slips else errors_below(V.T, delta, slips, r)
    Delta = r(sigmoid_slope(h, "no hidden slope", slips, r) * pull * np.ones_like(h))
    script = {"u": u, "h": h, "logits": logits, "p": p, "l": r(share * t @ r(np.log(p)))}
    script |= {"delta_c": delta, "Delta_j": Delta}
    for name, gradient in {"V": dl_dV, "a": delta, "W": r(np.outer(Delta, x)), "b": Delta}.items():
        script |= {f"dl_d{name}": gradient, f"new_{name}": r(given[name] + r(lr * gradient))}
    return script


def tanh_mean_square(given, lr, slips=(), r=exact):
    def slope(a):
        a = r(np.tanh(a)) if "slope at the output" in slips else a
        return np.ones_like(a) if "no hidden slope" in slips else r(1 - r(a * a))

    x, t, W2 = given["x"], given["t"], given["W2"]
    z1 = r(r(given["W1"] * x).sum(axis=1) + given["b1"])
    a1 = r(np.tanh(z1))
    z2 = r(r(W2 * a1).sum(axis=1) + given["b2"])
    count = 1 if "factor" in slips else len(t)
    delta2 = r(2 / count * (t - z2 if "sign" in slips else z2 - t))
    dW2 = r(np.outer(delta2, a1))
    if "updated too early" in slips:
        W2 = r(W2 - r(lr * dW2))
    delta1 = r(slope(a1) * (1 if "no upstream" in slips else errors_below(W2.T, delta2, slips, r)))
    script = {"z1": z1, "a1": a1, "z2": z2, "a2": z2, "L": r(r((z2 - t) ** 2).sum() / count)}
    script |= {"delta2": delta2, "delta1": delta1}
    gradients = {"W2": dW2, "b2": delta2, "W1": r(np.outer(delta1, x)), "b1": delta1}
    for name, gradient in gradients.items():
        script |= {f"dL_d{name}": gradient, f"new_{name}": r(given[name] - r(lr * gradient))}
    return script


def circuit(given, lr, slips=(), r=exact):
    """f = (c − σ(a·b))² + a·c"""
    a, b, c = given["a"], given["b"], given["c"]
    v1 = r(a * b)
    v2 = r(sigma(v1))
    v3 = r(c - v2)
    v4, v5 = r(v3**2), r(a * c)
    d_v3 = r(v3 * (1 if "factor" in slips else 2))
    d_v2 = d_v3 if "sign" in slips else -d_v3
    slope = sigmoid_slope(v2, "no output slope", slips, r)
    d_v1 = slope if "no upstream" in slips else r(d_v2 * slope)
    d_a, d_c = (r(d_v1 * b), d_v3) if "one path" in slips else (r(d_v1 * b) + c, d_v3 + a)
    script = {"v1": v1, "v2": v2, "v3": v3, "v4": v4, "v5": v5, "f": r(v4 + v5)}
    script |= {"d_v5": 1, "d_v4": 1, "d_v3": d_v3, "d_v2": d_v2, "d_v1": d_v1}
    return script | {"d_a": d_a, "d_b": r(d_v1 * a), "d_c": d_c}
