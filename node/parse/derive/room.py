"""A bound on what is derived from one page, where a little markup can stand for a great deal of text."""

_FIXED, _PER_CHARACTER = 4 * 2**20, 4


class Room:
    """Each use may add 4 million characters, and 4 more for each character of the page."""

    def __init__(self, page_size: int = 0) -> None:
        self._size = _FIXED + _PER_CHARACTER * page_size
        self._used: dict[str, int] = {}

    def take(self, characters: int, loss: str) -> bool:
        """Whether they still fit. `loss` names the use, by telling the user what is lost when they do not."""
        self._used[loss] = used = self._used.get(loss, 0) + characters
        return used <= self._size

    @property
    def losses(self) -> list[str]:
        return [loss for loss, used in self._used.items() if used > self._size]
