"""How many of Step Functions' 25,000 history events a run can take, by its generated definition."""

from ringi import Policy
from ringi.core.settings import Wiring
from ringi.definitions.policy import MOST_STEPS, MOST_TOOL_CALLS
from ringi_cdk.definition import definition
from ringi_cdk.settings import Settings
from tests.deploy.test_many_tools import agent_with, write

LIMIT = 25_000
# Each state is entered and exited. A Map also starts and succeeds, and so does each iteration.
# Each attempt of a task is scheduled, started and ended, and a wait for a token is submitted too.
STATE, MAP, ITERATION, ATTEMPT = 2, 2, 2, 3
# The states of a model step that waits for approvers, and those that one more wake-up repeats.
STEP = ("Converse", "What next?", "Run reads, check writes", "Any to grant?", "Gate", "Decided?")
WAIT = ("Wait for approvers", "Gate", "Decided?")
ONCE = ("Start the run", "Close the run", "What next?", "Run ended", "Run failed")
MAPS = ("Run reads, check writes", "Run granted calls")


def events(state, most_retries):
    if state["Type"] != "Task":
        return STATE + MAP * (state["Type"] == "Map")
    retries = min(most_retries, sum(each["MaxAttempts"] for each in state["Retry"]))
    return STATE + (1 + retries) * (ATTEMPT + state["Resource"].endswith("TaskToken"))


def states_with_maps(agent):
    """Without the states for a lone call, which takes fewer events than it would in a Map."""
    states = definition(agent, Settings(), Wiring.model_construct())["States"]
    states = {name: state for name, state in states.items() if "calls[0].phase" not in str(state)}
    assert set(states) == {*STEP, *WAIT, *ONCE, *MAPS}, "Count the new state."
    return states


def longest_history(steps, calls, most_retries):
    """Every call is a write that waits for approval, and wakes the run once by itself."""
    states = states_with_maps(agent_with([write(0)]))

    def total(names):
        return sum(events(states[name], most_retries) for name in names)

    inner = (each for name in MAPS for each in states[name]["ItemProcessor"]["States"].values())
    call = len(MAPS) * ITERATION + sum(events(each, most_retries) for each in inner) + total(WAIT)
    return 2 + total(ONCE) + steps * total([*STEP, *WAIT, MAPS[1]]) + calls * call


def test_a_run_on_the_default_limits_fits_even_if_every_task_uses_every_retry():
    assert longest_history(Policy().max_steps, Policy().max_tool_calls, LIMIT) < LIMIT / 2


def test_the_longest_run_that_a_policy_allows_fits_even_if_every_task_is_retried_three_times():
    assert longest_history(MOST_STEPS, MOST_TOOL_CALLS, 3) < LIMIT


def test_a_thousand_stages_of_routes_fit_beside_the_default_limits():
    """Each stage that opens wakes the run once more."""
    states = states_with_maps(agent_with([write(0)]))
    wake = sum(events(states[name], 0) for name in WAIT)
    assert longest_history(Policy().max_steps, Policy().max_tool_calls, 0) + 1000 * wake < LIMIT
