"""The console's pages, served in this process to a person who has already signed in."""

import html
import re
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl, urlencode

from ringi import Caller
from ringi.entrypoints.console import sessions
from ringi.entrypoints.console.app import respond

_COGNITO = SimpleNamespace(wiring=SimpleNamespace(url="http://127.0.0.1/console", client_id="test"))


class Console:
    def __init__(self, lab):
        self._lab = lab

    def page(self, path, language="ja", account="approver-1", **form):
        """The page's HTML. With form fields, it is the answer to posting them."""
        return self.answer(path, language, account, **form)["body"]

    def location(self, *page, **options):
        """Where a redirect leads, inside the console."""
        [address] = self.answer(*page, **options)["multiValueHeaders"]["Location"]
        return address.removeprefix("/console")

    def answer(self, path, language="ja", account="approver-1", **form):
        path, _, query = path.partition("?")
        known = self._lab.accounts[account]
        caller = Caller(tenant=known.tenant, user=account, groups=tuple(known.groups))
        event = {
            "httpMethod": "POST" if form else "GET",
            "pathParameters": {"proxy": path},
            "queryStringParameters": dict(parse_qsl(query)),
            "headers": {"accept-language": language},
            "body": urlencode(form),
        }
        with mock.patch.multiple(
            sessions, caller_of=lambda visit: caller, require_own_form=lambda visit: None
        ):
            answer = respond(self._lab.deployment, _COGNITO, event, None)
        self._lab.engine.run_until_quiet()
        return answer

    def text(self, *page, **options):
        """What a person reads in the page's main part, with folded diagnostics left out."""
        main = self.page(*page, **options).partition("<main")[2].partition(">")[2]
        main = re.sub(r'<details class="diagnostic">.*?</details>', "", main, flags=re.DOTALL)
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())
