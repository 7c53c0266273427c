"""A state machine with a log group of its own."""

import json
import tempfile
from pathlib import Path

from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from ringi.core.settings import Wiring, machine_name
from ringi_cdk.definition import State
from ringi_cdk.logs import log_group
from ringi_cdk.settings import Settings

# A definition takes about 3 KB for each gated tool, and a whole template may take 1 MB. A larger
# one than this is uploaded as an asset. A smaller one stays in the template, for `cdk diff`.
MOST_INLINE_CHARACTERS = 16_000


def state_machine(
    scope: Construct, agent: str, definition: State, settings: Settings, wiring: Wiring
) -> sfn.StateMachine:
    name, text = machine_name(settings.name_prefix, agent), json.dumps(definition)
    logs = log_group(scope, f"Logs-{agent}", settings, f"/aws/vendedlogs/states/{name}")
    # CDK copies the file while it makes the machine.
    with tempfile.TemporaryDirectory(prefix="ringi-definition-") as folder:
        body, substitutions = sfn.DefinitionBody.from_string(text), None
        if len(text) > MOST_INLINE_CHARACTERS:
            # The account may be unknown until the deployment, so a file cannot hold it.
            if wiring.states_arn_prefix in text:
                substitutions = {"States": wiring.states_arn_prefix}
            file = Path(folder, "definition.json")
            file.write_text(text.replace(wiring.states_arn_prefix, "${States}"), encoding="utf-8")
            body = sfn.DefinitionBody.from_file(str(file))
        return sfn.StateMachine(
            scope,
            f"Agent-{agent}",
            state_machine_name=name,
            definition_body=body,
            definition_substitutions=substitutions,
            logs=sfn.LogOptions(
                destination=logs, level=sfn.LogLevel.ALL, include_execution_data=False
            ),
            tracing_enabled=True,
        )
