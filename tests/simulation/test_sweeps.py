"""A fault at every point of a scene, one at a time. A point is a read, or a side of a write."""

import pytest

from tests.simulation.sweeps import SCENES, sweep


@pytest.mark.parametrize("scene", SCENES)
def test_no_single_fault_breaks_a_promise(scene):
    """`python -m tests.simulation.sweeps` takes every point, and this takes a few."""
    assert sweep(scene, every=61) > 5
