"""Whether the people whom a check named are enough for their stages, if each counts once. Pure."""

from collections.abc import Collection, Sequence

from ringi.gate.requirements import RequiredStage


def first_unstaffed(
    stages: Sequence[RequiredStage], used: Collection[str] = ()
) -> RequiredStage | None:
    """The first stage that could never have enough approvers, without the people in `used`.

    Only a stage with named people and no fallback can run out. A person may be named for several
    stages, so this is a bipartite matching of people to seats.
    """
    seats: list[list[str]] = []
    seat_of: dict[str, int] = {}

    def fill(seat: int, tried: set[str]) -> bool:
        for person in seats[seat]:
            if person in tried:
                continue
            tried.add(person)
            if person not in seat_of or fill(seat_of[person], tried):
                seat_of[person] = seat
                return True
        return False

    for stage in stages:
        if stage.people is None or stage.fallback:
            continue
        for _ in range(stage.approvers):
            seats.append([person for person in stage.people if person not in used])
            if not fill(len(seats) - 1, set()):
                return stage
    return None
