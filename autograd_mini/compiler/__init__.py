"""Function → program → tape → kernel.

tracing/ records a function as a program, passes/ improve it, assembly/ lays it out as a tape, and
kernel/ runs that. family.py keeps the tapes of one function valid; jit.py and runner.py use it.
"""
