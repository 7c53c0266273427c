"""The console: every page, behind sign-in, a check on forms and the browser's own defences."""

from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.errors import Unauthorized
from ringi.entrypoints.api.problems import refusal_for
from ringi.entrypoints.console import sessions
from ringi.entrypoints.console.cognito import Cognito
from ringi.entrypoints.console.pages import (
    approval,
    batch_decisions,
    chat,
    deputies,
    effects,
    entrance,
    inbox,
    operations,
    policy,
    runs,
    slack,
    toolboxes,
    undo,
    usage,
)
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import YEAR, Visit
from ringi.entrypoints.utf8 import require_utf8_address
from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.values import JsonObject

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, a browser would send forms with a null Origin.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Strict-Transport-Security": f"max-age={YEAR}",
    "Cache-Control": "no-store",
}

app = APIGatewayRestResolver()
for pages in (
    entrance,
    deputies,
    inbox,
    approval,
    batch_decisions,
    chat,
    toolboxes,
    runs,
    undo,
    effects,
    operations,
    policy,
    usage,
    slack,
):
    app.include_router(pages.router)


def _explain(error: Exception) -> Html:
    return _problem(app.context["visit"], error)


app.exception_handler(Exception)(_explain)
app.not_found(_explain)


def respond(
    deployment: GateServices, cognito: Cognito, event: JsonObject, context: LambdaContext
) -> JsonObject:
    visit = Visit(deployment, cognito, event)
    if visit.query.get("lang") == visit.language:
        visit.set_cookie("lang", visit.language, YEAR)
    try:
        early = _admit(visit)
    except Exception as error:
        early = _problem(visit, error)
    answer: JsonObject
    if early:
        headers = {name: [value] for name, value in early.headers.items()}
        answer = {"statusCode": early.status_code, "multiValueHeaders": headers, "body": early.body}
    else:
        app.append_context(visit=visit)
        answer = app.resolve(event | {"path": visit.path}, context)
    defaults = {name: [value] for name, value in HEADERS.items()}
    cookies = {"Set-Cookie": list(map(str, visit.outgoing.values()))} if visit.outgoing else {}
    return answer | {"multiValueHeaders": defaults | dict(answer["multiValueHeaders"]) | cookies}


def _admit(visit: Visit) -> Html | None:
    """None lets the request through to its page."""
    require_utf8_address(visit.event)
    if not visit.path.startswith(entrance.PUBLIC):
        visit.signed_in = sessions.caller_of(visit)
        if not visit.signed_in:
            if visit.is_a_post or visit.path.endswith("/live"):
                raise Unauthorized("signed_out", "Your sign-in has ended. Nothing was changed.")
            return redirect(sessions.begin_sign_in(visit))
    if visit.is_a_post:
        sessions.require_own_form(visit)
    return None


def _problem(visit: Visit, error: Exception) -> Html:
    # After a form, this is the page that held it, so that signing in again leads back to it.
    back = visit.url(visit.here if visit.is_a_post else "/")
    return page(visit, "problem.html", refusal=refusal_for(error), back=back)
