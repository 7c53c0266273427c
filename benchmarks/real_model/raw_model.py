"""Prompt a model through our own template, and hand Ringi its calls exactly as it wrote them.

A server's own tool parser would mend or drop a bad call, and bad calls are what we are after.
"""

import json
import re
from collections.abc import Generator
from pathlib import Path
from typing import TextIO

import httpx
from jinja2 import Environment

from ringi_cli.local.model.conversation import Json
from ringi_cli.local.model.errors import Refused
from ringi_cli.local.model.openai.chunks import Chunk
from ringi_cli.local.model.openai.client import ChatServer

CONTEXT_TOKENS = 4096

_JINJA = Environment()
_JINJA.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
_TEMPLATE = _JINJA.from_string(Path(__file__).with_name("chat_template.jinja").read_text("utf-8"))
_TAGGED = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)
_NAMED = re.compile(r'"name":\s*"([^"]*)"(?:,\s*"arguments":)?(.*)', re.DOTALL)


def prompt_for(request: Json) -> str:
    return _TEMPLATE.render(request, add_generation_prompt=True)


def _calls_in(tagged: str) -> list[Json]:
    """Broken JSON gives one call with broken arguments, if a tool's name can be made out."""
    try:
        parsed = json.loads(tagged)
        return [
            {"name": str(call["name"]), "arguments": json.dumps(call.get("arguments", {}))}
            for call in (parsed if isinstance(parsed, list) else [parsed])
        ]
    except (ValueError, LookupError, TypeError):
        named = _NAMED.search(tagged)
        return [{"name": named[1], "arguments": named[2]}] if named else []


def message_in(written: str) -> Json:
    """What cannot be read as a call stays text, tags and all."""
    calls = [call for tagged in _TAGGED.findall(written) for call in _calls_in(tagged)]
    return {
        "content": _TAGGED.sub("", written) if calls else written,
        "tool_calls": [{"index": index, "function": call} for index, call in enumerate(calls)],
    }


class RawModel(ChatServer):
    """A model on an Ollama server, which is asked only to continue a text."""

    def __init__(self, url: str, model: str, threads: int, log: TextIO) -> None:
        super().__init__(url, model, environ={})
        self._generate, self._threads, self._log = f"{url}/api/generate", threads, log

    def complete(self, request: Json) -> Generator[Chunk]:
        options = {"num_thread": self._threads, "num_ctx": CONTEXT_TOKENS, "repeat_penalty": 1}
        options |= {"num_predict": request["max_tokens"], "temperature": 0}
        body = {"model": self.model, "raw": True, "stream": False, "options": options}
        try:
            response = self._http.post(self._generate, json=body | {"prompt": prompt_for(request)})
            said = response.raise_for_status().json()
        except httpx.HTTPError as error:
            raise Refused(f"Ollama failed: {error}", "ServiceUnavailableException") from error
        heard, seconds = request["messages"][-1]["content"], round(response.elapsed.total_seconds())
        entry = {"heard": heard, "wrote": said["response"], "seconds": seconds}
        print(json.dumps(entry, ensure_ascii=False), file=self._log)
        choice = {"message": message_in(said["response"]), "finish_reason": said["done_reason"]}
        yield Chunk.model_validate({"choices": [choice]})
