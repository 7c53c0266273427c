"""One request from a browser: its cookies, its form, and its reader's language and time zone."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import TypeVar, get_args
from urllib.parse import parse_qsl, urlencode, urlsplit
from zoneinfo import ZoneInfo

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.shared.cookies import Cookie, SameSite
from pydantic import BaseModel, ValidationError

from ringi.core.days import zone_of
from ringi.core.errors import Invalid
from ringi.core.validation import describe_in_both_languages
from ringi.entrypoints.console.cognito import Cognito
from ringi.entrypoints.utf8 import NotUtf8, body_of
from ringi.gate.calls.tool_requests import GateServices
from ringi.loop.agent_run import Language
from ringi.wire.callers import Caller
from ringi.wire.values import JsonObject

Form = TypeVar("Form", bound=BaseModel)
MAX_FIELDS = 1000
YEAR = 365 * 86_400
# Marks a visitor who was sent from another host to the console's own.
MOVED = "moved"
# The page of the inbox that the reader came from. See `InboxAddress`.
INBOX_PAGE = "list"
# These describe how the reader arrived, so they are no part of a page's address.
_PASSING = ("lang", "sent", MOVED)


@dataclass
class Visit:
    deployment: GateServices
    cognito: Cognito
    event: JsonObject
    # None until a token has been verified.
    signed_in: Caller | None = None
    outgoing: dict[str, Cookie] = field(default_factory=dict)

    @property
    def asking(self) -> tuple[GateServices, Caller]:
        assert self.signed_in, "Only a public page is served before sign-in"
        return self.deployment, self.signed_in

    @cached_property
    def path(self) -> str:
        """The path inside the console, without the prefix of a stage or a custom domain."""
        rest: str = (self.event.get("pathParameters") or {}).get("proxy", "")
        return "/" + rest.strip("/")

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(self.event.get("queryStringParameters") or {})

    @cached_property
    def headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in (self.event.get("headers") or {}).items()}

    @cached_property
    def form(self) -> dict[str, str]:
        """A browser sends each line break as CRLF, whatever was typed."""
        try:
            pairs = parse_qsl(body_of(self.event), True, errors="strict", max_num_fields=MAX_FIELDS)
        except UnicodeDecodeError:
            raise NotUtf8("The form") from None
        except ValueError:
            raise Invalid("invalid_request", f"A form has at most {MAX_FIELDS} fields.") from None
        return {name: value.replace("\r\n", "\n") for name, value in pairs}

    @property
    def is_a_post(self) -> bool:
        return self.event["httpMethod"] not in ("GET", "HEAD")

    @cached_property
    def here(self) -> str:
        """The path and query that open this page again. For a posted form, the form's own page."""
        path, query = self.path, self.query
        came_from, home = self.headers.get("referer", ""), self.cognito.wiring.url
        if self.is_a_post and came_from.startswith(f"{home}/"):
            path, _, rest = came_from.removeprefix(home).partition("?")
            query = dict(parse_qsl(rest))
        kept = urlencode(
            {name: query[name] for name in query if name not in _PASSING}, errors="replace"
        )
        return path + (f"?{kept}" if kept else "")

    def url(self, path: str, **query: object) -> str:
        # An approval's pages pass it on to one another, so that each can lead back there.
        if path.startswith("/approvals/") and "?" not in path:
            query = {INBOX_PAGE: self.query.get(INBOX_PAGE)} | query
        given = {name: value for name, value in query.items() if value}
        added = ("&" if "?" in path else "?") + urlencode(given) if given else ""
        return urlsplit(self.cognito.wiring.url).path + path + added

    @cached_property
    def cookie_prefix(self) -> str:
        """Deployments can share a host, as local stacks do."""
        return f"__Host-ringi-{self.cognito.wiring.client_id[:8]}-"

    @cached_property
    def cookies(self) -> dict[str, str]:
        lines = (self.event.get("multiValueHeaders") or {}).get("cookie")
        sent = ";".join(lines or [self.headers.get("cookie", "")])
        pairs = (each.strip().partition("=") for each in sent.split(";"))
        prefix = self.cookie_prefix
        return {name[len(prefix) :]: value for name, _, value in pairs if name.startswith(prefix)}

    def set_cookie(self, name: str, value: str, seconds: int | None = None) -> None:
        """SameSite=Lax, so that a link in a mail or chat opens signed in.

        An empty value removes it.
        """
        self.cookies[name] = value
        self.outgoing[name] = Cookie(
            self.cookie_prefix + name,
            value,
            path="/",
            secure=True,
            http_only=True,
            same_site=SameSite.LAX_MODE,
            max_age=seconds if value else -1,
        )

    @cached_property
    def language(self) -> Language:
        accepted = re.findall(
            r"(?:^|,)\s*([a-z]+)", self.headers.get("accept-language", "").lower()
        )
        for choice in (self.query.get("lang"), self.cookies.get("lang"), *accepted):
            if choice in get_args(Language):
                return "ja" if choice == "ja" else "en"
        return "en"

    @cached_property
    def zone(self) -> tzinfo:
        """The page's script reports the browser's. Without it, the deployment's is used."""
        with suppress(LookupError, ValueError, OSError):
            return ZoneInfo(self.cookies["zone"])
        return zone_of(self.deployment.options)


def visit_of(router: Router) -> Visit:
    visit: Visit = router.context["visit"]
    return visit


def parsed(model: type[Form], fields: Mapping[str, object]) -> Form:
    """Validate form fields with the API's own model. A blank field counts as not sent."""
    given = {
        name: fields[name] for name in model.model_fields if fields.get(name) not in ("", None)
    }
    try:
        return model.model_validate(given)
    except ValidationError as error:
        fault = describe_in_both_languages(error)
        raise Invalid("invalid_request", f"{fault.en}.", detail_ja=fault.ja) from None
