"""Play each scene with a fault at each of its points in turn: python -m tests.simulation.sweeps"""

from functools import partial

from tests.simulation.routes.office import Office
from tests.simulation.routes.scenes import two_requests_are_decided_in_batches
from tests.simulation.scenes import judge
from tests.simulation.schedules import quietly
from tests.simulation.work.scenes import the_last_step_fails, the_vendor_turns_the_second_step_down
from tests.simulation.work.workshop import Workshop

# A suspended operation is resumed only after the scene, when its retry has long overtaken it.
FAULTS = ("crash", "error", "suspend")
# For each: how to make its world, and what happens there.
SCENES = {
    "a route": (Office, two_requests_are_decided_in_batches),
    **{
        f"undos, settled by {settled_by}": (partial(Workshop, settled_by), the_last_step_fails)
        for settled_by in ("lookup", "retry", "operator")
    },
    "undos, settled later": (partial(Workshop, "webhook"), the_vendor_turns_the_second_step_down),
}


def sweep(name, *, every=1):
    """Returns how many schedules it played. With `every`, it takes only every so many of them."""
    make_world, play = SCENES[name]
    with quietly():
        points = play(make_world()).scheduler.points
        plans = [(point, fault) for point in range(1, points + 1) for fault in FAULTS][::every]
        for point, fault in plans:
            world = make_world()
            world.scheduler.planned[point] = fault
            try:
                judge(play(world))
                assert world.scheduler.reached[f"fault: {fault}"], "The fault never fired"
            except Exception as error:
                error.add_note(f"In the scene '{name}', with the fault {fault} at point {point}.")
                raise
            finally:
                world.scheduler.close()
    return len(plans)


if __name__ == "__main__":
    for scene in SCENES:
        print(f"{sweep(scene):>6} schedules, 0 violations: {scene}", flush=True)
