"""The two textbook networks, their closed forms, and the checks between the two."""
