"""When a page is scrolled on, and how far. `scroll.js` does the scrolling."""

from collections.abc import Awaitable, Callable
from typing import Any

MOST_GROWTHS = 100
_PATIENCE = 2.5  # seconds without an open request, after which a page that keeps changing is scrolled anyway
_DRAWING = 3  # polls that a list which drops rows may take to draw a screen


class Scrolling:
    def __init__(self, step: Callable[[], Awaitable[Any]], max_size: int) -> None:
        self._step, self._max_size = step, max_size
        self.begun = self._careful = self._lost = False
        self._waited, self._growths, self._limit = 0, 0, ""
        self.moving = False  # the end is not reached yet

    @property
    def hurries(self) -> bool:
        return self.moving and not self._careful

    @property
    def lack(self) -> str:
        if self._limit:
            return f"scrolling stopped, since the page had grown {self._limit}"
        return "the page replaced its text as it was scrolled, so only a part is kept" if self._lost else ""

    def cut_short(self) -> str:
        """What it lacks if the time has run out."""
        return self.lack or ("timeout, while scrolling" if self.moving or self._growths else "")

    async def advance(self, calm: bool, restless: float) -> bool:
        """To be called while no request is awaited. Returns whether the page has grown."""
        self.begun |= calm or restless >= _PATIENCE
        if self._limit or not self.begun:
            return False
        if self._careful and not calm and self._waited < _DRAWING:
            self._waited += 1
            return False
        state, self._waited = await self._step(), 0
        self.moving, self._careful, self._lost = state["moved"], state["careful"], state["lost"]
        self._growths += state["grown"]
        if self._growths > MOST_GROWTHS:
            self.moving, self._limit = False, f"{MOST_GROWTHS} times"
        elif state["size"] > self._max_size / 2:
            self.moving, self._limit = False, "to half of max_size"
        return bool(state["grown"])
