"""Procedures: one call that stands for a list of writes. A client of the gate's other parts.

The procedure's own function lists the steps. `planning` proposes each as a call, and gathers their
checks for one approval. `progress` then grants them one at a time, and undoes them after a failure.
Start reading at `passage`, which the state machine's gate step calls.
"""
