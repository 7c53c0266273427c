"""How long Slack's receiver takes to answer its first request: `python -m benchmarks.slack`.

Each sample is a new Python process. A server on loopback stands in for Secrets Manager and SQS.
"""

import json
import resource
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from slack_sdk.signature import SignatureVerifier

from ringi.entrypoints.slack.credentials import REQUESTS_VARIABLE, SECRET_VARIABLE

SAMPLES = 9
SECRET = {"api_url": "http://127.0.0.1/", "bot_token": "dummy", "signing_secret": "dummy"}
PROGRAM = """
import json, sys
from ringi.handlers.slack_receiver import handler
assert handler(json.loads(sys.argv[1]), None)["statusCode"] == 200
"""


class _Aws(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"SecretString": json.dumps(SECRET)}).encode())

    def log_message(self, *_: object) -> None:
        pass


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _cold_start(url: str) -> float:
    body, stamp = "payload=" + "x" * 20_000, str(int(time.time()))
    verifier = SignatureVerifier(SECRET["signing_secret"])
    signature = verifier.generate_signature(timestamp=stamp, body=body)
    headers = {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": signature}
    environment = {
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", SECRET_VARIABLE), "dummy"),
        **dict.fromkeys(("AWS_ENDPOINT_URL", REQUESTS_VARIABLE), url),
        "AWS_DEFAULT_REGION": "ap-northeast-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    event, before = json.dumps({"headers": headers, "body": body}), _cpu_of_children()
    subprocess.run([sys.executable, "-c", PROGRAM, event], env=environment, check=True)
    return _cpu_of_children() - before


def main() -> None:
    with HTTPServer(("127.0.0.1", 0), _Aws) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        samples = [_cold_start(f"http://127.0.0.1:{server.server_port}") for _ in range(SAMPLES)]
        server.shutdown()
    print(f"Median of {SAMPLES} cold starts: {statistics.median(samples):.2f} s of CPU")


if __name__ == "__main__":
    main()
