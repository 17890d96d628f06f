"""`Program`: what the passes take and give."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from ..engine.op import Op
from .steps import Ids, Improver, Kind, Steps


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
        return self.steps.used(self.uses)

    def with_op(self, *ops: Op | Kind) -> list[int]:
        """The live steps that do one of these."""
        steps = self.steps
        return [step for step in self.live if steps[step].op in ops]

    def rewritten(self, chosen: Collection[int], better: Improver) -> Program:
        """The same program, after `Steps.rewrite`. It takes this one's place."""
        if not chosen:
            return self
        self.steps.rewrite(self.live, chosen, better)
        return replace(self)
