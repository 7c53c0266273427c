"""The chat's pinned requests, citations and attachments."""

import base64
import html
import json
import re

from ringi.core.values import digest
from ringi.entrypoints.console.text import markdown
from ringi_cli.local.model import call
from tests.reading.shop import paying

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(32)).decode()


def chat(shop, path, **form):
    return shop.console.page(path, "en", "customer-1", **form)


def pins_in(page):
    return "".join(re.findall(r'<section class="pins".*?</section>', page, re.DOTALL))


def test_what_waits_stays_in_sight_however_long_the_chat_grows(shop):
    run = shop.ask(paying(yen=5000), session_id="s")
    assert not pins_in(chat(shop, "/chat/clerk/s"))
    shop.ask(paying("elsewhere", 5000), session_id="other")
    for number in range(11):
        shop.customer.ask(shop.lab.scripted("Hello."), "clerk", session_id="s")
        if number in (0, 10):
            pins = pins_in(chat(shop, "/chat/clerk/s"))
            assert "Pay 5,000 yen on INV-1" in pins and "elsewhere" not in pins
    back = shop.console.location(f"/runs/{run['id']}/chat", "en", "customer-1")
    assert back == f"/chat/clerk/s?until=1#t-{run['id']}"

    shop.decide(run)
    news = chat(shop, html.unescape(re.search('data-live="/console([^"]*)', pins)[1]))
    assert "data-announce>Pay 5,000 yen on INV-1: Done." in news and "data-live" not in news


def test_a_pin_shows_only_a_run_of_the_readers_own_session(shop):
    theirs = shop.ask(paying(yen=5000), session_id="s")
    shop.lab.user("customer-2").ask(shop.lab.scripted("Hello."), "clerk", session_id="s")
    page = shop.console.page(f"/chat/clerk/s/pins/live?runs={theirs['id']}", "en", "customer-2")
    assert 'id="pins"' in page and "INV-1" not in page


def test_an_approval_leads_its_requester_back_to_the_chat(shop):
    task = shop.lab.scripted(paying(yen=5000), "Paid.")
    run = shop.ask(call("ask_clerk", task=task), agent="chief", session_id="s")
    path, back = f"/approvals/{run['approvals'][0]}", f"/runs/{run['id']}/chat"
    assert back in chat(shop, path) and back not in shop.console.page(path)
    assert shop.console.location(back, "en", "customer-1") == "/chat/chief/s"
    assert shop.console.location(back, "en", "operator-1") == f"/runs/{run['id']}"


def test_a_citation_links_to_its_call_and_the_sources_are_folded(shop):
    def cite(request):
        [tag] = set(re.findall(r"#([0-9a-f]{6})\b", json.dumps(request["messages"]))) - {"abc123"}
        return f"It is open [#{tag}], and also [#abc123]."

    task = shop.lab.scripted(call("look_up", invoice="A"), cite)
    run = shop.customer.ask(shop.lab.scripted(call("ask_reader", task=task), cite), "chief")
    child = run["calls"][0]["child_run_id"]
    page, cited = chat(shop, f"/chat/chief/{run['session_id']}"), f"{child}-1-0"
    link = f'<a class="citation" href="/console/runs/{child}#c-{cited}">#{digest(cited)[:6]}</a>'
    assert f"It is open [{link}], and also [#abc123]." in page
    assert re.search(r'<details class="sources" id="[^"]*">', page) and ">Sources<" not in page
    assert f'id="c-{cited}"' in chat(shop, f"/runs/{child}")
    assert "## Sources" in run["answer"]


def test_a_tag_inside_a_models_link_stays_text():
    assert "citation" not in markdown("[#abc123](http://a.invalid)", {"abc123": "/runs/r"})


def test_a_message_takes_files_and_a_bad_one_starts_nothing(shop):
    def send(attachments):
        form = {"agent": "support", "session_id": "s", "nonce": "n", "prompt": "It came broken"}
        return shop.console.answer("/chat", "en", "customer-1", **form, attachments=attachments)

    for bad, why in [
        (json.dumps([{"name": "a.exe", "data": "TVo="}]), "is none of"),
        (json.dumps({"name": "a.png"}), "attachments"),
        ("[", "must be JSON"),
    ]:
        refused = send(bad)
        assert refused["statusCode"] == 422
        assert why in refused["body"] and "It came broken</textarea>" in refused["body"]
    for _ in range(2):
        assert send(json.dumps([{"name": "写真.png", "data": PNG}]))["statusCode"] == 303
    [run] = shop.customer.read("/v1/runs")["items"]
    assert [file["name"] for file in shop.now(run)["attachments"]] == ["写真.png"]
    assert "📎 写真.png" in chat(shop, "/chat/support/s")
