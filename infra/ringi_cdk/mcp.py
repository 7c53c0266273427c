"""The MCP endpoint. It has its own function, so that the SDK does not slow the API's cold start."""

from aws_cdk import aws_apigateway as apigateway
from constructs import Construct

from ringi.core.settings import CONSOLE_URL_VARIABLE
from ringi.definitions.agents import all_tools
from ringi_cdk import rights
from ringi_cdk.api import Api
from ringi_cdk.functions import allow_invoking
from ringi_cdk.runtime import Runtime
from ringi_cdk.storage import Storage


class Mcp(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        runtime: Runtime,
        storage: Storage,
        api: Api,
        console_url: str,
    ) -> None:
        super().__init__(scope, name)
        toolboxes = [each for each in runtime.agents.values() if not each.has_model]
        self.urls = {each.name: f"{api.url}/mcp/{each.name}" for each in toolboxes}
        self.handler = handler = runtime.function("mcp", 29, rights.MCP)
        runtime.add_cedar(handler)
        handler.function.add_environment(CONSOLE_URL_VARIABLE, console_url)
        # Every function already has the SDK if a tool is another server's.
        if (sdk := runtime.bundle.layer_of("mcp")) not in runtime.bundle.layers:
            handler.function.add_layers(sdk)
        machines = [runtime.wiring.machine_arn(each.name) for each in toolboxes]
        handler.allow(["states:StartExecution"], machines)
        # It serves a read itself. Any other call reaches its tool only through an execution.
        reads = [runtime.tools[tool.name] for tool in all_tools(toolboxes) if tool.read_only]
        allow_invoking(handler.role, reads)
        storage.grant_secret(handler.role)
        api.rest.root.add_resource("mcp").add_resource("{toolbox}").add_method(
            "ANY",
            apigateway.LambdaIntegration(handler.function, allow_test_invoke=False),
            authorizer=api.authorizer,
        )
