"""What the notebooks need besides the library: the checker of their exercises, and some names."""

from importlib.resources import files

from .checking import check, solved

__all__ = ["check", "first_names", "solved"]


def first_names() -> list[str]:
    """The 5,494 first names of the 1990 US Census, in lower case. Some are on both of its lists."""
    lines = (files(__package__) / "first_names.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]
