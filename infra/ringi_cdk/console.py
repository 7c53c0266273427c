"""The web console: one function behind the API, and its own client of the user pool."""

from aws_cdk import Duration
from aws_cdk import aws_apigateway as apigateway
from constructs import Construct

from ringi.core.settings import CONSOLE_VARIABLE
from ringi.entrypoints.console.lifetimes import SESSION_SECONDS
from ringi.entrypoints.sign_outs import CONSOLE_CLIENT_VARIABLE
from ringi_cdk import rights
from ringi_cdk.api import Api
from ringi_cdk.runtime import Runtime
from ringi_cdk.sign_in_pages import sign_in_client
from ringi_cdk.users import Users


class Console(Construct):
    def __init__(
        self, scope: Construct, name: str, *, runtime: Runtime, users: Users, api: Api
    ) -> None:
        super().__init__(scope, name)
        self.url = f"{api.url}/console"
        lasts = Duration.seconds(SESSION_SECONDS)
        wiring = sign_in_client(self, runtime.settings, users, url=self.url, lasts=lasts)
        self.handler = runtime.request_function("console", rights.CONSOLE)
        self.handler.function.add_layers(runtime.bundle.layer_of("web"))
        self.handler.function.add_environment(CONSOLE_VARIABLE, wiring.model_dump_json())
        api.handler.function.add_environment(CONSOLE_CLIENT_VARIABLE, wiring.client_id)

        # No authorizer: a browser's token is in a cookie, and the function verifies it.
        integration = apigateway.LambdaIntegration(self.handler.function, allow_test_invoke=False)
        home = api.rest.root.add_resource("console")
        for resource in (home, home.add_resource("{proxy+}")):
            resource.add_method("ANY", integration)
