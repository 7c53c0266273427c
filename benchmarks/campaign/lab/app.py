"""Ringi's own stacks, with every handler behind the campaign's wrapper."""

from aws_cdk import App
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_lambda as lambda_

from benchmarks.campaign.lab import terms
from ringi_cdk.settings import read_settings
from ringi_cdk.stacks import AgentStack, DataStack

LAB = "benchmarks.campaign.lab"
AGENTS = (
    *("patient", "hasty", "patient_lead", "hasty_lead", terms.TOOLBOX),
    *("patient_route", "hasty_route", "patient_procedure"),
)
LONGEST_TIMEOUT = 900
SHORTENED = ("api", "mcp", "converse", "gate")
# The authorizer stores nothing, so a fault in it is only a request that failed. The other runs only
# while the stack is deployed.
UNWRAPPED = ("ringi.handlers.authorizer.handler", "ringi.handlers.groups.handler")


def wrap(function: lambda_.Function, shortened: tuple[str, ...] = SHORTENED) -> None:
    resource = function.node.default_child
    assert isinstance(resource, lambda_.CfnFunction)
    if (handler := resource.handler or "").startswith("ringi.") and handler not in UNWRAPPED:
        function.add_environment(terms.HANDLER_VARIABLE, handler)
        resource.handler = f"{LAB}.wrapper.handler"
        seconds = terms.STEP_TIMEOUT if handler.split(".")[-2] in shortened else resource.timeout
        # The sandbox keeps the time, so that a timeout costs a fork and not a whole new worker.
        function.add_environment(terms.TIMEOUT_VARIABLE, str(seconds))
        resource.timeout = LONGEST_TIMEOUT


def main() -> None:
    app = App()
    data = DataStack(app, read_settings(app.node.get_all_context()))
    stack = AgentStack(app, data, [f"{LAB}.agents:{name}" for name in AGENTS])
    key = dynamodb.Attribute(name="id", type=dynamodb.AttributeType.STRING)
    table = dynamodb.Table(stack, "Idempotency", partition_key=key)
    control = stack.runtime.tools["refund_powertools"]
    control.function.add_environment(terms.IDEMPOTENCY_VARIABLE, table.table_name)
    control.allow(
        [f"dynamodb:{verb}Item" for verb in ("Get", "Put", "Update", "Delete")], [table.table_arn]
    )
    for construct in stack.node.find_all():
        if isinstance(construct, lambda_.Function):
            wrap(construct)
        # The sealer and the notifier read the audit stream. They are not on a run's path and no
        # invariant looks at their work, so they would only take processor time.
        elif isinstance(construct, lambda_.CfnEventSourceMapping):
            construct.enabled = False
    app.synth()


if __name__ == "__main__":
    main()
