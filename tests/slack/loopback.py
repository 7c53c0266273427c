"""A stand-in for Slack on loopback, written from Slack's documentation.

It refuses what Slack documents that it refuses, and records that in `faults`. It has never been
compared with the real service.
"""

import hashlib
import hmac
import itertools
import json
import math
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode

TEAM, TOKEN, SIGNING_SECRET = "T0001", "xoxb-dummy", "dummy-signing-secret"
# Calls and seconds. Posts are counted for each conversation, and the others for the workspace.
RATES = {
    "chat.postMessage": (1, 1),
    "chat.update": (50, 60),
    "chat.postEphemeral": (100, 60),
    "auth.test": (100, 60),
}
# Not documented. Slack's staff have given this figure for `msg_blocks_too_long`.
ALL_BLOCKS = 12_000


class Refusal(Exception):
    pass


def _require(holds, code):
    if not holds:
        raise Refusal(code)


def _check_text(text, longest):
    _require(text["type"] in ("plain_text", "mrkdwn"), "invalid_blocks")
    _require(1 <= len(text["text"].encode("utf-16-le")) // 2 <= longest, "invalid_blocks")


def _check_block(block):
    match block["type"]:
        case "section":
            _check_text(block["text"], 3000)
        case "header":
            _check_text(block["text"], 150)
        case "context":
            _require(1 <= len(block["elements"]) <= 10, "invalid_blocks")
            for text in block["elements"]:
                _check_text(text, 3000)
        case "input":
            _check_text(block["label"], 2000)
            _require(block["element"]["type"] == "plain_text_input", "invalid_blocks")
            _require(block["element"].get("max_length", 1) <= 3000, "invalid_blocks")
        case "actions":
            names = [each["action_id"] for each in block["elements"]]
            _require(1 <= len(names) == len(set(names)) <= 25, "invalid_blocks")
            for button in block["elements"]:
                _check_text(button["text"], 75)
                _require(len(button.get("value", "")) <= 2000, "invalid_blocks")
                _require(len(button.get("url", "")) <= 3000, "invalid_blocks")
        case kind:
            _require(kind == "divider", "invalid_blocks")


def _check_message(fields):
    _require(fields.get("text"), "no_text")
    _require(len(fields["text"]) <= 4000, "msg_too_long")
    _require(len(fields["blocks"]) <= 50, "invalid_blocks")
    for block in fields["blocks"]:
        _check_block(block)
    size = len(json.dumps(fields["blocks"], ensure_ascii=False))
    _require(size <= ALL_BLOCKS, "msg_blocks_too_long")


def text_objects(node):
    if isinstance(node, dict) and node.get("type") in ("plain_text", "mrkdwn"):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from text_objects(child)


class Message(dict):
    @property
    def words(self):
        return "\n".join(each["text"] for each in text_objects(self["blocks"]))

    @property
    def buttons(self):
        rows = (block["elements"] for block in self["blocks"] if block["type"] == "actions")
        return {button["action_id"]: button for row in rows for button in row}


def signed(body, at, secret=SIGNING_SECRET):
    """The headers with which Slack would send this body."""
    stamp = str(int(at))
    mac = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), hashlib.sha256)
    return {
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": stamp,
        "X-Slack-Signature": f"v0={mac.hexdigest()}",
    }


class LoopbackSlack:
    def __init__(self, now=time.time):
        self.now = now
        # As they stand, by `ts`. `calls` has every request, and so every earlier state too.
        self.messages, self.whispers, self.calls = {}, [], []
        self.faults, self.throttled, self.deactivated = [], [], set()
        # For a method, what to do to its next calls: an error's code, 429, or "lost".
        self.failing = defaultdict(list)
        self._times, self._numbers = defaultdict(list), itertools.count(1)

    def __enter__(self):
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.slack = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def secret(self):
        url = f"http://127.0.0.1:{self._server.server_port}/api/"
        return json.dumps({"api_url": url, "bot_token": TOKEN, "signing_secret": SIGNING_SECRET})

    def sent_to(self, member):
        return [each for each in list(self.messages.values()) if each["channel"] == f"D{member}"]

    def command(self, member, text, team=TEAM):
        fields = {"team_id": team, "user_id": member, "user_name": member.lower(), "text": text}
        return urlencode(fields | {"command": "/ringi", "trigger_id": next(self._numbers)})

    def click(self, member, message, action, comment=None, team=TEAM):
        """The body of the request that a click on one of the message's buttons makes."""
        typed = {"type": "plain_text_input", "value": comment}
        inputs = (block for block in message["blocks"] if block["type"] == "input")
        payload = {
            "type": "block_actions",
            "team": {"id": team},
            "user": {"id": member, "team_id": team},
            "container": {"channel_id": message["channel"], "message_ts": message["ts"]},
            "message": message,
            "trigger_id": next(self._numbers),
            "state": {
                "values": {b["block_id"]: {b["element"]["action_id"]: typed} for b in inputs}
            },
            "actions": [message.buttons[action]],
        }
        return urlencode({"payload": json.dumps(payload)})

    def serve(self, method, authorization, fields):
        """The status, the headers and the body."""
        self.calls.append((method, fields))
        planned = self.failing[method].pop(0) if self.failing[method] else None
        if seconds := 30 if planned == 429 else self._wait(method, fields):
            self.throttled.append(method)
            return 429, {"Retry-After": str(seconds)}, {"ok": False, "error": "ratelimited"}
        try:
            _require(authorization == f"Bearer {TOKEN}", "invalid_auth")
            _require(planned in (None, "lost"), planned)
            done = self._do(method, fields)
        except Refusal as refusal:
            if str(refusal) not in (planned, "user_disabled"):
                self.faults.append((method, str(refusal)))
            return 200, {}, {"ok": False, "error": str(refusal)}
        return (503, {}, {"ok": False}) if planned else (200, {}, {"ok": True, **done})

    def _wait(self, method, fields):
        most, seconds = RATES[method]
        times = self._times[method, fields["channel"] if method == "chat.postMessage" else None]
        if len(times) >= most and (left := times[-most] + seconds - self.now()) > 0:
            return math.ceil(left)
        times.append(self.now())
        return 0

    def _do(self, method, fields):
        if method == "auth.test":
            return {"team_id": TEAM}
        _check_message(fields)
        if method == "chat.postEphemeral":
            _require(fields["channel"] == f"D{fields['user']}", "user_not_in_channel")
            self.whispers.append(Message(fields))
            return {}
        if method == "chat.postMessage":
            _require(fields["channel"] not in self.deactivated, "user_disabled")
            place = {
                "channel": f"D{fields['channel']}",
                "ts": f"1700000000.{next(self._numbers):06}",
            }
        else:
            place = {name: fields[name] for name in ("channel", "ts")}
            known = self.messages.get(place["ts"], {})
            _require(known.get("channel") == place["channel"], "message_not_found")
        self.messages[place["ts"]] = Message(fields | place)
        return place


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        method = self.path.removeprefix("/api/")
        status, headers, body = self.server.slack.serve(
            method, self.headers["Authorization"], fields
        )
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
