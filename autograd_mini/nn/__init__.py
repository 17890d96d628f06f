"""Layers and losses."""

from .layers import MLP, Linear, Neuron, Sequential
from .losses import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from .module import Module

__all__ = [
    "MLP",
    "Linear",
    "Module",
    "Neuron",
    "Sequential",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "mse_loss",
]
