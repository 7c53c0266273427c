"""The indexes of the calls that a procedure makes. Each procedure has a block of its own."""

from ringi.gate.calls.record import CallRef

BLOCK = 1000


def step_ref(procedure: CallRef, number: int, tool: str) -> CallRef:
    return procedure.but(tool=tool, index=(procedure.index + 1) * BLOCK + number)


def procedure_of(ref: CallRef) -> CallRef:
    """For a renewal, the call of its procedure. A call that a client made is returned as it is."""
    return ref.but(index=ref.index // BLOCK - 1) if ref.index >= BLOCK else ref


def is_made_by_a_procedure(call_id: str) -> bool:
    return int(call_id.rpartition("-")[2]) >= BLOCK


def is_earlier_in_the_run(call_id: str, other_id: str) -> bool:
    """Whether both writes belong to one run, which makes the first before the second."""
    (run, place), (other_run, other_place) = _place(call_id), _place(other_id)
    return run == other_run and place < other_place


def _place(call_id: str) -> tuple[str, tuple[int, int, int]]:
    run_id, step, index = call_id.rsplit("-", 2)
    block, number = divmod(int(index), BLOCK)
    return run_id, (int(step), block - 1, number) if block else (int(step), number, 0)
