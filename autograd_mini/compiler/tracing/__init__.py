"""From a Python function to a program, with the conditions under which the two agree."""
