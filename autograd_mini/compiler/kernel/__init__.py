"""The machine code that runs every tape. Importing anything from here loads Numba."""
