"""The HTTP API: API Gateway checks the token, and one function serves every route."""

import json

from aws_cdk import CfnResource, RemovalPolicy, Stack
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_wafv2 as waf
from constructs import Construct

from ringi.entrypoints.api.agent_routes import AGENT_ROUTES
from ringi_cdk import rights
from ringi_cdk.authorizers import Authorizers, has_toolboxes
from ringi_cdk.logs import log_group
from ringi_cdk.oauth import OAuth
from ringi_cdk.runtime import Runtime
from ringi_cdk.settlers import check_issuers
from ringi_cdk.storage import removal_policy
from ringi_cdk.users import Users

# No path, since a path can hold an effect's key, and no query or header.
_ACCESS_LOG = {
    "request_id": "$context.requestId",
    "time": "$context.requestTime",
    "ip": "$context.identity.sourceIp",
    "method": "$context.httpMethod",
    "status": "$context.status",
    "latency_ms": "$context.responseLatency",
}
_INVALID_REQUEST = -32600
_NO_ANSWER = "The API did not answer. The request may have taken effect."
_PROBLEMS = {
    "UNAUTHORIZED": (401, "Unauthorized", "unauthorized", "Send a valid bearer token."),
    "THROTTLED": (429, "Too Many Requests", "throttled", "The API is busy. Try again shortly."),
    "REQUEST_TOO_LARGE": (413, "Content Too Large", "too_large", "The request is too large."),
    # API Gateway's name for a path that it has no method for.
    "MISSING_AUTHENTICATION_TOKEN": (404, "Not Found", "not_found", "There is no such route."),
    "INTEGRATION_TIMEOUT": (504, "Gateway Timeout", "no_answer", _NO_ANSWER),
    # Lambda throttled the function, or it crashed.
    "DEFAULT_5XX": (502, "Bad Gateway", "no_answer", _NO_ANSWER),
}


class Api(Construct):
    def __init__(self, scope: Construct, name: str, *, runtime: Runtime, users: Users) -> None:
        super().__init__(scope, name)
        settings = runtime.settings
        check_issuers(runtime)
        self.handler = runtime.request_function("api", rights.API)
        # Only Cognito's authorizer has `claims`. With toolboxes, some routes have Ringi's own.
        subject = "principalId" if settings.issuers else "claims.sub"
        logged = _ACCESS_LOG | {"subject": f"$context.authorizer.{subject}"}
        if not settings.issuers and has_toolboxes(runtime):
            logged["principal"] = "$context.authorizer.principalId"
        self.rest = apigateway.RestApi(
            self,
            "Rest",
            rest_api_name=settings.name_prefix,
            endpoint_types=[apigateway.EndpointType.REGIONAL],
            cloud_watch_role=settings.set_api_logging_role,
            cloud_watch_role_removal_policy=(
                removal_policy(settings) if settings.set_api_logging_role else None
            ),
            deploy_options=apigateway.StageOptions(
                stage_name=settings.stage,
                throttling_rate_limit=settings.api_rate_limit,
                throttling_burst_limit=settings.api_burst_limit,
                access_log_destination=apigateway.LogGroupLogDestination(
                    log_group(self, "AccessLogs", settings)
                ),
                access_log_format=apigateway.AccessLogFormat.custom(json.dumps(logged)),
            ),
        )
        self.rest.node.try_remove_child("Endpoint")
        # Not the stage's own attribute: the console's function needs this before the stage exists.
        stack = Stack.of(self)
        host = f"{self.rest.rest_api_id}.execute-api.{stack.region}.{stack.url_suffix}"
        self.url = settings.api_url or f"https://{host}/{settings.stage}"
        self.authorizers = Authorizers(self, runtime=runtime, users=users, api_url=self.url)
        integration = apigateway.LambdaIntegration(self.handler.function, allow_test_invoke=False)
        self.rest.root.add_resource("{proxy+}").add_method(
            "ANY", integration, authorizer=self.authorizers.for_any_route
        )
        for kind, problem in _PROBLEMS.items():
            self._add_problem(kind, problem)
        if has_toolboxes(runtime):
            self._admit_agents()
            root, authorizers = self.rest.root, self.authorizers
            OAuth(self, "OAuth", runtime=runtime, users=users, root=root, authorizers=authorizers)
        if settings.web_acl_arn:
            guarded = {"Api": self.rest.deployment_stage.stage_arn}
            guarded |= {"Pool": users.pool.user_pool_arn} if users.is_own else {}
            for kind, arn in guarded.items():
                waf.CfnWebACLAssociation(
                    self, f"WebAcl{kind}", resource_arn=arn, web_acl_arn=settings.web_acl_arn
                )

    def keep_logging_role(self) -> None:
        for name in ("CloudWatchRole", "Account"):
            if child := self.rest.node.try_find_child(name):
                resource = child.node.default_child or child
                assert isinstance(resource, CfnResource)
                resource.apply_removal_policy(RemovalPolicy.RETAIN)

    @property
    def authorizer(self) -> apigateway.IAuthorizer:
        """For `/mcp/{toolbox}`. It admits only an agent's token for that toolbox."""
        return self.authorizers.for_mcp

    def _admit_agents(self) -> None:
        """Any other method or path falls through to `{proxy+}`, and so to its authorizer."""
        self.authorizers.share_secret(self.handler)
        # One permission for all of these routes, since a stack holds only 500 resources.
        integration = apigateway.LambdaIntegration(
            self.handler.function, scope_permission_to_method=False
        )
        # The route that issues tokens needs the expiry which that authorizer reports.
        for method, path in (*AGENT_ROUTES, ("POST", "/v1/agent-tokens")):
            self.rest.root.resource_for_path(path).add_method(
                method, integration, authorizer=self.authorizers.for_agent_routes
            )
        # Only the authorizer of `/mcp` denies a request. It supplies these two values.
        detail, challenge = "$context.authorizer.detail", "context.authorizer.challenge"
        # An MCP client shows its user the message only if the body is a JSON-RPC error.
        error = {"code": _INVALID_REQUEST, "message": detail, "data": {"code": "unauthorized"}}
        self.rest.add_gateway_response(
            "ACCESS_DENIED",
            type=apigateway.ResponseType.ACCESS_DENIED,
            status_code="401",
            response_headers={"Content-Type": "'application/json'", "WWW-Authenticate": challenge},
            templates={
                "application/json": json.dumps({"jsonrpc": "2.0", "id": None, "error": error})
            },
        )

    def _add_problem(self, kind: str, problem: tuple[int, str, str, str]) -> None:
        status, title, code, detail = problem
        body = {"type": "about:blank", "title": title, "status": status}
        self.rest.add_gateway_response(
            kind,
            type=apigateway.ResponseType.of(kind),
            status_code=str(status),
            response_headers={"Content-Type": "'application/problem+json'"},
            templates={"application/json": json.dumps(body | {"code": code, "detail": detail})},
        )
