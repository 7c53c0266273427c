"""Sign-in state. Cookies hold Cognito's tokens, which are verified on every request."""

import hmac
import re
import secrets
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from ringi.core.errors import Conflicting, Forbidden, Unauthorized
from ringi.core.identity import caller_from_claims
from ringi.core.storage.store import LostRace
from ringi.core.telemetry import log_error
from ringi.core.values import digest
from ringi.entrypoints.console.cognito import Attempt, Tokens
from ringi.entrypoints.console.lifetimes import SESSION_SECONDS
from ringi.entrypoints.console.visits import MOVED, Visit
from ringi.entrypoints.sign_outs import SignOut, was_signed_out
from ringi.wire import base64url
from ringi.wire.callers import Caller
from ringi.wire.values import JsonObject

ATTEMPT_SECONDS = 900
# One for each tab that waits at the sign-in page. More would crowd API Gateway's header limit.
MAX_ATTEMPTS = 4
MAX_WANTED_LENGTH = 500
# A browser drops a cookie of over 4,096 bytes, name included, and says nothing.
MAX_TOKEN_LENGTH = 4000
_ATTEMPT = "attempt-"
_AFTER_SIGN_OUT = "after-sign-out"


def caller_of(visit: Visit) -> Caller | None:
    claims = _claims(visit)
    return caller_from_claims(claims, visit.deployment.options) if claims else None


def is_signed_in(visit: Visit) -> bool:
    return _claims(visit) is not None


def _claims(visit: Visit) -> JsonObject | None:
    """The claims of the browser's sign-in, unless it has expired or was signed out."""
    claims = _verified_claims(visit)
    return None if not claims or was_signed_out(visit.deployment.store, claims) else claims


def _verified_claims(visit: Visit) -> JsonObject | None:
    """Renewing an expired token reads the person's groups afresh."""
    issuer = visit.cognito.issuer
    with suppress(Unauthorized):
        return issuer.claims(visit.cookies.get("id", ""))
    if not visit.cookies.get("refresh"):
        return None
    try:
        tokens = visit.cognito.renew(visit.cookies["refresh"])
    except Unauthorized:
        _forget(visit)
        return None
    _keep(visit, tokens)
    return issuer.claims(tokens.id_token)


def begin_sign_in(visit: Visit) -> str:
    """The address of the sign-in page, which leads back to the page that was asked for."""
    wanted = _usable(visit.here)
    if _is_on_another_host(visit):
        # The cookie that holds a chosen language stays behind on this host.
        chosen = visit.language in (visit.query.get("lang"), visit.cookies.get("lang"))
        added = f"lang={visit.language}&{MOVED}=1" if chosen else f"{MOVED}=1"
        return f"{visit.cognito.wiring.url}{wanted}{'&' if '?' in wanted else '?'}{added}"
    # The page travels in `state`, so it is still known after the attempt's cookie has expired.
    attempt, address = visit.cognito.begin(visit.language, carrying=base64url.encode(wanted))
    waiting = [name for name in visit.cookies if name.startswith(_ATTEMPT)]
    for name in waiting[: 1 - MAX_ATTEMPTS]:
        visit.set_cookie(name, "")
    visit.set_cookie(
        _ATTEMPT + attempt.state, base64url.encode(attempt.model_dump_json()), ATTEMPT_SECONDS
    )
    return address


def _usable(page: str) -> str:
    """The page if it is a short path within the console, and otherwise the inbox."""
    is_plain = len(page) <= MAX_WANTED_LENGTH and page.isascii() and page.isprintable()
    path = unquote(page.partition("?")[0])
    stays_inside = path.startswith("/") and not re.search(r"^//|\\|/\.\.(/|#|$)", path)
    return page if is_plain and stays_inside else "/"


def _unpacked(packed: str) -> str:
    """Empty if it cannot be read."""
    try:
        return base64url.decode(packed)
    except ValueError:
        return ""


def _is_on_another_host(visit: Visit) -> bool:
    """Cognito returns to the console's own host, which gets no cookie that another host has set.

    Behind a proxy such as CloudFront, the Host header is never the console's own. So a visitor who
    has been moved once is not moved again.
    """
    own = urlsplit(visit.cognito.wiring.url).netloc
    return visit.headers.get("host", own).lower() != own and MOVED not in visit.query


def wanted_page(visit: Visit) -> str:
    """The page that was asked for, when Cognito sends the browser back."""
    return _usable(_unpacked(visit.query.get("state", "").partition(".")[2]))


def finish_sign_in(visit: Visit) -> None:
    """The attempt's cookie stays, because Back leads to the same sign-in page again."""
    try:
        tokens = _tokens_for_the_code(visit)
    except Unauthorized:
        # Back can also replay a code that has already signed this browser in.
        if "code" in visit.query and is_signed_in(visit):
            return
        raise
    # Otherwise a copy of the cookies that are replaced here would outlive the next sign-out.
    _end_sign_in(visit)
    _keep(visit, tokens)


def _tokens_for_the_code(visit: Visit) -> Tokens:
    name = _ATTEMPT + visit.query.get("state", "").partition(".")[0]
    try:
        attempt = Attempt.model_validate_json(_unpacked(visit.cookies[name]))
        code = visit.query["code"]
    except (KeyError, ValueError):
        detail = "The sign-in was refused, took too long, or began in another browser."
        raise Unauthorized("sign_in_failed", detail) from None
    return visit.cognito.finish(attempt, code)


def sign_out(visit: Visit, then: str | None) -> None:
    """`then` is a page to open as another account. Cognito's sign-out cannot carry it."""
    _end_sign_in(visit)
    for name in [name for name in visit.cookies if name.startswith(_ATTEMPT)]:
        visit.set_cookie(name, "")
    visit.set_cookie(
        _AFTER_SIGN_OUT, base64url.encode(_usable(then)) if then else "", ATTEMPT_SECONDS
    )


def take_page_after_sign_out(visit: Visit) -> str | None:
    if not (packed := visit.cookies.get(_AFTER_SIGN_OUT)):
        return None
    visit.set_cookie(_AFTER_SIGN_OUT, "")
    return _usable(_unpacked(packed))


def _end_sign_in(visit: Visit) -> None:
    """A step that fails does not stop the next, so the browser is always signed out."""
    try:
        if claims := _verified_claims(visit):
            # The race is lost only to an earlier sign-out.
            with suppress(LostRace):
                visit.deployment.commit([SignOut(sign_in=claims["origin_jti"])])
    except Exception as error:
        log_error("A sign-out could not be recorded", error)
    try:
        if refresh_token := visit.cookies.get("refresh"):
            visit.cognito.revoke(refresh_token)
    except Exception as error:
        log_error("A refresh token could not be revoked", error)
    _forget(visit)


def csrf_token(visit: Visit) -> str:
    """On a signed-in page, it ends with a mark of the account that the page was shown to."""
    if not visit.cookies.get("csrf"):
        visit.set_cookie("csrf", secrets.token_hex(16))
    return visit.cookies["csrf"] + (f".{_mark_of(visit.signed_in)}" if visit.signed_in else "")


def _mark_of(reader: Caller) -> str:
    return digest([reader.tenant, reader.user])[:16]


def require_own_form(visit: Visit) -> None:
    own = urlsplit(visit.cognito.wiring.url)
    origin = f"{own.scheme}://{own.netloc}"
    expected = visit.cookies.get("csrf", "")
    sent, _, shown_to = visit.form.get("csrf", "").partition(".")
    matches = expected and hmac.compare_digest(expected.encode(), sent.encode())
    if not matches or visit.headers.get("origin", origin) != origin:
        raise Forbidden("foreign_form", "This form did not come from the console.")
    # A tab that was left open still names the earlier account, but would act as the new one.
    if shown_to and visit.signed_in and shown_to != _mark_of(visit.signed_in):
        raise Conflicting("account_changed", "Another account has signed in since.")


def _keep(visit: Visit, tokens: Tokens) -> None:
    if len(tokens.id_token) > MAX_TOKEN_LENGTH:
        detail = "This account's token is too large for a cookie. Put it in fewer groups."
        raise Forbidden("token_too_large", detail)
    visit.set_cookie("id", tokens.id_token, SESSION_SECONDS)
    if tokens.refresh_token:
        visit.set_cookie("refresh", tokens.refresh_token, SESSION_SECONDS)


def _forget(visit: Visit) -> None:
    for name in ("id", "refresh"):
        visit.set_cookie(name, "")
