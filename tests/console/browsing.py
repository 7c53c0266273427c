"""A person at the console, with a browser or with plain HTTP."""

import html
import os
import re
import shutil
from urllib.parse import urlsplit

import httpx

from ringi_cli.local.accounts import PASSWORD

CHROMIUM = os.environ.get("RINGI_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}


def sign_in(page, account):
    page.fill("[name=username]", account)
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.wait_for_selector(".brand")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def hidden_fields(text):
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', text)
    return {name: html.unescape(value) for name, value in found}


class Visitor:
    """Keeps its own cookies, since httpx sends no Secure one to loopback."""

    def __init__(self, console_url):
        self.url, self.cookies = console_url, {}
        self._http = httpx.Client(trust_env=False, timeout=60)

    def close(self):
        self._http.close()

    def request(self, method, path, headers=None, **options):
        address = self.url + path if path.startswith("/") else path
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Cookie": jar, **(headers or {})}
        response = self._http.request(method, address, headers=headers, **options)
        for line in response.headers.get_list("set-cookie"):
            name, _, value = line.partition(";")[0].partition("=")
            self.cookies[name] = value
        self.cookies = {name: value for name, value in self.cookies.items() if value}
        return response

    def get(self, path, **params):
        return self.request("GET", path, params=params or None)

    def post(self, path, **fields):
        return self.request("POST", path, data={"csrf": self.cookie("csrf"), **fields})

    def name_of(self, ending):
        return next(name for name in self.cookies if name.endswith(f"-{ending}"))

    def cookie(self, ending):
        return self.cookies[self.name_of(ending)]

    def callback(self, account, path="/"):
        """Where Cognito sends this visitor back to."""
        authorize = self.get(path).headers["location"]
        form = hidden_fields(self._http.get(authorize).text)
        login = urlsplit(authorize)._replace(path="/login", query="").geturl()
        signed = self._http.post(login, data=form | {"username": account, "password": PASSWORD})
        return signed.headers["location"]

    def sign_in(self, account):
        assert self.get(self.callback(account)).status_code == 303
        self.get("/")
        return self
