"""Requests to the HTTP API. Every failure becomes a sentence."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx

from ringi.wire.addresses import is_loopback, is_private_url
from ringi.wire.client_errors import ApiError, ClientError, NoAnswer

JsonObject = dict[str, Any]

PAGE_SIZE = 100
ATTEMPTS = 3
# API Gateway gives up after 29 seconds.
TIMEOUT = httpx.Timeout(40, connect=10)
_PASSING_STATUSES = (429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 2


class Api:
    """`token` is asked before each request, so that it can renew one that has expired."""

    def __init__(
        self,
        url: str,
        token: Callable[[], str],
        *,
        if_unauthorized: str,
        headers: dict[str, str] | None = None,
    ) -> None:
        self.url = checked_url(url)
        self.token = token
        self._if_unauthorized = if_unauthorized
        self._http = http_client(self.url, headers)

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> JsonObject:
        return self._request("GET", path, repeatable=True, params=_given(query))

    def send(
        self,
        method: str,
        path: str,
        body: JsonObject | None = None,
        idempotency_key: str | None = None,
        **query: Any,
    ) -> JsonObject:
        """Sent once, unless a key makes it safe to repeat. Fields that are None are left out."""
        text = json.dumps(_given(body or {}), ensure_ascii=False, allow_nan=False)
        # Written out, the API would take this character for a byte that was not UTF-8.
        text = text.replace("\ufffd", r"\ufffd")
        content: JsonObject = {"content": text.encode(), "params": _given(query)}
        key = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        headers = {"Content-Type": "application/json", **key}
        return self._request(method, path, repeatable=bool(key), headers=headers, **content)

    def items(self, path: str, limit: int | None = None, **query: Any) -> JsonObject:
        """A list's pages as one. `next` is None unless `limit` cut it short."""
        items: list[JsonObject] = []
        cursor = None
        while True:
            size = PAGE_SIZE if limit is None else min(PAGE_SIZE, limit - len(items))
            page = self.get(path, cursor=cursor, limit=size, **query)
            if "items" not in page:
                raise self._foreign(200, "OK")
            items += page["items"]
            cursor = page.get("next")
            if not cursor or (limit is not None and len(items) >= limit):
                return page | {"items": items, "next": cursor}

    def pages(self, path: str, **query: Any) -> Iterator[JsonObject]:
        """A report's pages. All keep the first one's period, even if a new month begins."""
        page = self.get(path, **query)
        while True:
            if not {"items", "since", "until"} <= page.keys():
                raise self._foreign(200, "OK")
            yield page
            if not page.get("next"):
                return
            same = {"month": None, "since": page["since"], "until": page["until"]}
            page = self.get(path, **(query | same), cursor=page["next"])

    def whole(self, path: str, **query: Any) -> JsonObject:
        pages = list(self.pages(path, **query))
        return pages[-1] | {"items": [item for page in pages for item in page["items"]]}

    def _request(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool,
        headers: dict[str, str] | None = None,
        **content: Any,
    ) -> JsonObject:
        attempts_left = ATTEMPTS if repeatable else 1
        while True:
            attempts_left -= 1
            signed = {"Authorization": f"Bearer {self.token()}", **(headers or {})}
            try:
                response = self._http.request(method, path, headers=signed, **content)
            except httpx.HTTPError as error:
                if not attempts_left or isinstance(error, httpx.TimeoutException):
                    raise self._unreachable(error, changes=method != "GET") from error
                time.sleep(0.2)
                continue
            pause = _pause_before_retry(response)
            if not attempts_left or pause is None:
                return self._body(response)
            time.sleep(pause)

    def _unreachable(self, error: httpx.HTTPError, *, changes: bool) -> NoAnswer:
        cause = str(error).rstrip(".") or type(error).__name__
        unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        doubt = ", so the request may or may not have arrived" if changes and not unsent else ""
        return NoAnswer(f"The API at {self.url} did not answer ({cause}){doubt}.")

    def _body(self, response: httpx.Response) -> JsonObject:
        status = response.status_code
        try:
            body = response.json() if response.content else {}
        except ValueError:
            body = None
        if status == 401:
            message = f"The API did not accept the token. {self._if_unauthorized}"
            raise ApiError(message, status, "unauthorized")
        if isinstance(body, dict) and response.is_success:
            return body
        if isinstance(body, dict) and "detail" in body:
            raise ApiError(str(body["detail"]), status, body.get("code"))
        raise self._foreign(status, response.reason_phrase)

    def _foreign(self, status: int, phrase: str) -> ApiError:
        answer = f"{status} {phrase}".strip()
        return ApiError(f"{self.url} answered {answer}, and not as Ringi's API does.", status, None)


def http_client(url: str, headers: dict[str, str] | None = None) -> httpx.Client:
    """It uses the environment's proxy, except for loopback."""
    remote = not is_loopback(httpx.URL(url).host)
    try:
        return httpx.Client(base_url=url, timeout=TIMEOUT, trust_env=remote, headers=headers)
    except (ValueError, ImportError, httpx.InvalidURL) as error:
        raise ClientError(f"The proxy in your environment cannot be used: {error}") from error


def checked_url(url: str) -> str:
    """An address to which a bearer token may be sent."""
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if not is_private_url(str(parsed)) or parsed.query:
        raise ClientError(f"The API's URL must look like https://host/stage, not {url!r}.")
    return str(parsed).rstrip("/")


def _given(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


def _pause_before_retry(response: httpx.Response) -> float | None:
    asked = response.headers.get("Retry-After", "1")
    soon = asked.isdecimal() and int(asked) <= _LONGEST_PAUSE_SECONDS
    return int(asked) if soon and response.status_code in _PASSING_STATUSES else None
