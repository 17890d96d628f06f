"""Graph → tape → kernel.

tracing.py records a function, program.py simplifies the graph, layers.py finds its matrices,
assembler.py lays out a tape, and kernel.py runs it. jit.py and batches.py drive those steps.
"""
