"""Running totals of runs, tokens, effects and approvals. They are counted off the run's path."""
