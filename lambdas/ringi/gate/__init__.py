"""The gate takes proposed calls from a known caller, and checks, approves and executes each once.

It knows nothing of models, prompts or conversations. A client uses it in four steps:

1. A `proposals.Draft` judges some calls by the policy, and gives the records to store.
2. `worker.deliveries.serve_call`, in each tool's own function, checks a call or executes it.
3. `grants.pass_gate` says what the checked calls wait for, or which of them may now be executed.
4. `calls.outcomes.read_calls` says what became of each, and `proposals.closed_step` ends the step.

People answer through `decisions`. This layer may import `definitions`, `core` and `wire`.
"""
