"""Where a model keeps its tapes, so that they go when it does."""

from collections.abc import Hashable

from ...compiler.budget import Budget
from ...compiler.family import Family
from ...compiler.tracing.trace import Function

_ROOM = 4


class Shelf:
    def __init__(self) -> None:
        self._families: dict[Hashable, Family] = {}

    def take(self, key: Hashable, function: Function, name: str) -> Family:
        """The tapes from an earlier call like this one, or none yet. No other thread gets them."""
        family = self._families.pop(key, None)
        if family is None:
            return Family(function, Budget(name))
        family.start_over(Budget(name))
        return family

    def put_back(self, key: Hashable, family: Family) -> None:
        family.machine.forget_data()
        self._families[key] = family
        for old in list(self._families)[:-_ROOM]:
            self._families.pop(old, None)
