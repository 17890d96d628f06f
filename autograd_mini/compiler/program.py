"""`Program`: what the passes take and give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from .steps import Ids, Steps

Renumber = Callable[[Ids], Ids]


@dataclass(frozen=True)
class Program:
    """Some of `steps`, by the part that they play. Steps that none of these need are dead."""

    steps: Steps
    inputs: tuple[range, ...]  # for each table that a row comes from
    weights: range  # the externals that are trained
    externals: Ids  # the others
    outputs: Ids
    guards: Ids  # the program is valid only where none of these is 0
    additions: Ids = ()  # to the weights' gradients

    @cached_property
    def uses(self) -> list[int]:
        return self.steps.uses(self.outputs + self.guards + self.additions)

    @cached_property
    def live(self) -> list[int]:
        """The steps to compute, in order."""
        steps = self.steps
        return [step for step in compress(range(len(steps)), self.uses) if steps[step].operands]

    def rewritten(self, rewrite: Callable[[int, Renumber], int]) -> "Program":
        """Each live step replaced by `rewrite(step, new)`, where `new` maps old steps to new."""
        replacement = list(range(len(self.steps)))

        def new(steps: Ids) -> Ids:
            return tuple(map(replacement.__getitem__, steps))

        for step in self.live:
            replacement[step] = rewrite(step, new)
        guards = tuple(dict.fromkeys(new(self.guards)))
        return replace(
            self, outputs=new(self.outputs), guards=guards, additions=new(self.additions)
        )
