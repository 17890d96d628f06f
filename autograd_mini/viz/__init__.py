"""Pictures and explanations of a graph. Each shows itself in a notebook, and prints as text."""
