"""The inbox in a browser: rows that stay where they are, and a batch of decisions."""

from ringi_cli.local.model import call, reply, say
from tests.console.browsing import press


def test_rows_keep_their_places_and_a_batch_decides_the_ticked_ones(lab, person):
    from playwright.sync_api import expect

    def notes(*tickets):
        calls = [call("post_note", ticket=f"QUEUE-{each}", text="Hello") for each in tickets]
        prompt = lab.scripted(reply(*calls), say("Done."))
        return lab.user("customer-1").ask(prompt, agent="desk")["approvals"]

    [taken], ticked = notes(5), notes(6, 7)
    page = person("approver-1", "/?q=queue")
    expect(page).to_have_title("(3) Waiting for you · queue · Inbox · Ringi")
    page.get_by_label("Select all").check()

    def boxes():
        return [page.locator(f"#row-{each}").bounding_box() for each in (taken, *ticked)]

    before = boxes()
    lab.user("approver-2").decide(taken, "reject").raise_for_status()
    # This one sorts first.
    [new] = notes(1)
    expect(page.locator(f"#pick-{taken}")).to_be_disabled()
    expect(page.locator(f"#row-{new}")).to_be_visible()
    assert boxes() == before

    press(page, "Review 2 selected")
    expect(page.locator(".batch > li")).to_have_count(2)
    press(page, "Approve 2")
    expect(page.get_by_text("Decisions recorded: 2")).to_be_visible()
    expect(page.locator("[data-place]")).to_have_count(1)
    page.locator(f"#a-{new}").click()
    press(page, "Reject")
    page.get_by_role("link", name="Next waiting").click()
    expect(page.get_by_text("Nothing in this list matches")).to_be_visible()
