"""XAD as a contender. It has no build for a Python after 3.12, so it gets a process of its own.

A message and its reply take some 30 µs, and each job takes milliseconds.
"""

import pickle
import subprocess
import sys
from typing import Any


class Xad:
    """The gradient of `program(variables, relu)` at `numbers`; with `lr`, also a step down it."""

    def __init__(self, python: str, program: Any, numbers: list[float], lr: float = 0) -> None:
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen([python, __file__], stdin=pipe, stdout=pipe)
        self._ask((program, numbers, lr))

    def __call__(self) -> None:
        self._ask("run")

    def result(self) -> Any:
        """The last gradient; with `lr`, the weights."""
        return self._ask("result")

    def _ask(self, message: Any) -> Any:
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


def serve() -> None:
    from xad import math
    from xad.adj_1st import Real, Tape

    (tape := Tape()).activate()

    def gradient(numbers: list[float]) -> list[float]:
        tape.clearAll()
        xs = [Real(number) for number in numbers]
        for x in xs:
            tape.registerInput(x)
        tape.newRecording()
        y = program(xs, lambda x: math.max(x, 0.0))
        tape.registerOutput(y)
        y.derivative = 1.0
        tape.computeAdjoints()
        return [x.derivative for x in xs]

    program, numbers, lr = message = pickle.load(sys.stdin.buffer)
    slopes: list[float] = []
    while True:
        if message == "run":
            slopes = gradient(numbers)
            numbers = [w - lr * g for w, g in zip(numbers, slopes)] if lr else numbers
        pickle.dump((numbers if lr else slopes) if message == "result" else None, sys.stdout.buffer)
        sys.stdout.flush()
        if not sys.stdin.buffer.peek():  # the benchmark has ended
            return
        message = pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    serve()
