"""`python -m tests.simulation`: its progress file, and how it reports a failure."""

import json

from tests.simulation import command
from tests.simulation.playing import run_schedules
from tests.simulation.schedules import WithAToolbox


def test_one_seed_always_gives_the_same_schedule():
    assert run_schedules(WithAToolbox, range(3)) == run_schedules(WithAToolbox, range(3))


def test_a_run_goes_on_from_its_progress_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command, "BATCH", 1)
    progress = tmp_path / "progress.jsonl"
    for count in ("2", "3"):
        assert not command.main(["--schedules", count, "--jobs", "1", "--progress", str(progress)])
    seeds = [json.loads(line)[0][1] for line in progress.read_text().splitlines()]
    assert seeds == [0, 1, 2]
    assert "3 of 3 schedules passed" in capsys.readouterr().out


def test_a_failure_comes_with_its_few_steps_and_a_command_that_replays_it():
    control = ["--world", "delegation", "--without", "actions-below", "--jobs", "1"]
    problem = command.main([*control, "--schedules", "100"])
    steps = problem.partition("in these steps:")[2].splitlines()[1:-1]
    assert 1 <= len(steps) < 6
    again = command.main(problem.partition("-m tests.simulation ")[2].split())
    assert again.partition("AssertionError")[2] == problem.partition("AssertionError")[2] != ""
