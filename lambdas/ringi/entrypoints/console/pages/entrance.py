"""Signing in and out, and the files that every page needs."""

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import NotFound, Unauthorized
from ringi.entrypoints.console import sessions
from ringi.entrypoints.console.responses import STATIC, Html, page, redirect
from ringi.entrypoints.console.visits import YEAR, visit_of

router = Router()
# How the paths begin that need no sign-in.
PUBLIC = ("/static/", "/signed-in", "/signed-out", "/sign-out")
_FILES = {
    "attachments.js": "text/javascript",
    "console.css": "text/css",
    "console.js": "text/javascript",
    "inbox.css": "text/css",
    "inbox.js": "text/javascript",
    "usage.css": "text/css",
    "icon.svg": "image/svg+xml",
}


@router.get("/static/<name>")
def static(name: str) -> Html:
    if name not in _FILES:
        raise NotFound("file")
    content = (STATIC / name).read_text(encoding="utf-8")
    headers = {"Cache-Control": f"private, max-age={YEAR}, immutable"}
    return Response(200, f"{_FILES[name]}; charset=utf-8", content, headers=headers)


@router.get("/signed-in")
def signed_in() -> Html:
    visit = visit_of(router)
    wanted = visit.url(sessions.wanted_page(visit))
    try:
        sessions.finish_sign_in(visit)
    except Unauthorized as refusal:
        return page(visit, "problem.html", refusal, back=wanted)
    return redirect(wanted)


@router.post("/sign-out")
def sign_out() -> Html:
    """Sign out through a page that refreshes.

    A redirect would need Cognito in CSP's form-action.
    """
    visit = visit_of(router)
    sessions.sign_out(visit, visit.form.get("then"))
    return page(visit, "signed_out.html", onward=visit.cognito.sign_out_url())


@router.get("/signed-out")
def signed_out() -> Html:
    visit = visit_of(router)
    if wanted := sessions.take_page_after_sign_out(visit):
        return redirect(visit.url(wanted))
    # Back leads here after a new sign-in, when this page would not be true.
    if sessions.is_signed_in(visit):
        return redirect(visit.url("/"))
    return page(visit, "signed_out.html", onward=None)
