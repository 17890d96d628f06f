"""While the kernel keeps stopping, eager code gets ever longer turns, since each handover costs."""

_WORTHWHILE = 32  # steps or rows in one go


class Pause:
    def __init__(self) -> None:
        self._left = self._next_length = 0

    def begin(self) -> None:
        self._left, self._next_length = self._next_length, 2 * self._next_length + 1

    def note_progress(self, count: int) -> None:
        if count >= _WORTHWHILE:
            self._next_length = 0

    def takes_this_turn(self) -> bool:
        self._left -= 1
        return self._left >= 0
