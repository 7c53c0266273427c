"""Pages that follow a run by themselves, and files in the chat. In Chromium."""

import random
import uuid

from playwright.sync_api import expect

from ringi_cli.local.model import call
from tests.console.browsing import press

# A photograph's stand-in: noise, which no format can make small.
PHOTO = """async () => {
    const canvas = new OffscreenCanvas(2400, 900), context = canvas.getContext("2d");
    const image = context.createImageData(2400, 900);
    image.data.forEach((_, at) => image.data[at] = at % 4 == 3 ? 255 : Math.random() * 256);
    context.putImageData(image, 0, 0);
    const chosen = new DataTransfer(), input = document.getElementById("chosen");
    chosen.items.add(new File([await canvas.convertToBlob()], "photo.png", {type: "image/png"}));
    input.files = chosen.files;
    input.dispatchEvent(new Event("change"));
}"""


def attach(page, name, content):
    page.set_input_files("#chosen", {"name": name, "mimeType": "text/plain", "buffer": content})


def test_a_refund_with_a_photo_stays_in_sight_and_its_outcome_is_announced(lab, person):
    order, page = lab.new_order(), person("customer-1", "/chat")
    page.get_by_label("Message").fill(f"Refund 1200 yen on {order}")
    page.evaluate(PHOTO)
    expect(page.locator("#files")).to_contain_text("made smaller")
    attach(page, "huge.txt", random.Random(1).randbytes(4_000_000))
    expect(page.get_by_role("alert")).to_contain_text("huge.txt was not attached")
    attach(page, "setup.exe", b"MZ")
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("'setup.exe' is none of")
    press(page, "Remove setup.exe")
    press(page, "Send")
    expect(page.get_by_text("refund_order waits for approval")).to_be_visible()
    expect(page.get_by_label("Message")).to_have_value("")
    run = lab.user("customer-1").read(f"/v1/runs/{page.locator('.turn').get_attribute('id')[2:]}")
    assert [(file["name"], file["format"]) for file in run["attachments"]] == [
        ("photo.png", "jpeg")
    ]

    page.get_by_label("Message").fill(lab.scripted("A line.\n\n" * 60))
    press(page, "Send")
    expect(page.locator("#pins")).to_contain_text("Awaiting approval")
    expect(page.locator(".turn[data-ended] .answer p").first).to_be_in_viewport()
    watcher = person("operator-1", f"/runs/{run['id']}")
    lab.user("approver-1").approve_all(run)
    expect(page.locator("#pins")).to_contain_text("has its outcome")
    expect(page.locator("#pins .badge")).to_have_text("Done")
    expect(page.locator("#pins")).to_be_in_viewport()
    expect(page.locator("p.unshown")).to_contain_text(f"Refund 1,200 yen on order {order}: Done.")
    expect(watcher.locator(".figures .badge")).to_have_text(["Succeeded"])
    expect(watcher.locator("#timeline")).to_contain_text("Action done")


def test_an_open_chat_and_run_follow_a_settlement(lab, person):
    prompt = lab.scripted(call("wire_money", ticket=uuid.uuid4().hex), "Unknown.")
    run = lab.user("customer-1").ask(prompt, "desk")
    chat = person("customer-1", f"/chat/desk/{run['session_id']}")
    watcher = person("operator-1", f"/runs/{run['id']}")
    expect(chat.locator(".call .badge")).to_have_text("Outcome unknown")
    effect = watcher.locator(".in-doubt a").get_attribute("href").rpartition("/")[2]
    body = {"happened": True, "result": {"text": "Receipt 8"}, "reason": "The bank has it"}
    lab.user("operator-1").post(f"/v1/effects/{effect}/resolution", json=body).raise_for_status()
    expect(chat.locator(".call .badge")).to_have_text("Done")
    expect(watcher.locator(".figures .badge")).to_have_text(["Succeeded"])
    expect(watcher.locator(".in-doubt")).to_have_count(0)


def test_a_page_that_nobody_touches_asks_less_often_until_someone_does(lab, person, refund):
    _, run, _ = refund()
    page = person("customer-1")
    page.clock.install()
    page.goto(f"{lab.local.console_url}/runs/{run['id']}")
    page.clock.fast_forward("01:00:00")
    page.evaluate("window.done = false; void rest(3000).then(() => (window.done = true))")
    page.clock.run_for(20_000)
    assert page.evaluate("done") is False
    page.keyboard.press("Shift")
    page.clock.run_for(400)
    assert page.evaluate("done") is True
