"""Walkthroughs: their steps, their pictures, the player and the slides."""
