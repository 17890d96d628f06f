"""From a program to a tape: an order for the steps, a place for each, and the instructions."""

from .assembler import assemble

__all__ = ["assemble"]
