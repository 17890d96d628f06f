"""Layers and losses."""

from .layers import MLP, Dropout, Embedding, Linear, Neuron, Sequential
from .losses import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from .module import Module

__all__ = [
    "MLP",
    "Dropout",
    "Embedding",
    "Linear",
    "Module",
    "Neuron",
    "Sequential",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "mse_loss",
]
