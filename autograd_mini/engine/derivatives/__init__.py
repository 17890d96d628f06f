"""Derivatives of graphs and of functions, to any order."""
