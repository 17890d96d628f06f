"""Homework: a worksheet for each student, and a marker that names the mistake."""
