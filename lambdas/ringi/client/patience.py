"""How often a client asks about a run that waits for a person, or for another system."""

import time

SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 15


class Patience:
    """Pauses for a tenth of the time waited so far, so that a wait of days costs little."""

    def __init__(self) -> None:
        self._waited = 0.0

    def pause(self, at_most: float = LONGEST_PAUSE) -> None:
        seconds = min(at_most, LONGEST_PAUSE, max(SHORTEST_PAUSE, self._waited / 10))
        time.sleep(seconds)
        self._waited += seconds
