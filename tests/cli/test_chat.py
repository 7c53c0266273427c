import re
import uuid

from ringi_cli.local.model import call, fail, reply, say
from tests.cli.running import Terminal
from tests.harness import eventually

CHAT = ("chat", "--agent", "support")
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


def send(terminal, keys, awaited):
    """Type at the prompt, as a person would, and wait for a new `awaited`."""
    eventually(lambda: re.search(r"^>\Z", terminal.visible, re.M))
    before = terminal.visible.count(awaited)
    terminal.press(f"{keys}\r")

    def has_appeared():
        # One look decides, because a streamed draft is wiped before the answer is printed.
        assert terminal.process.poll() is None, terminal.visible
        return terminal.visible.count(awaited) > before

    eventually(has_appeared)


def test_a_whole_chat_at_a_terminal(world, tmp_path):
    customer, order = world.user("customer-1"), world.new_order()
    session = f"Chat-{uuid.uuid4().hex}"
    customer.ask(world.scripted(say("Said before.")), session_id=session)
    (tmp_path / "領収 書.txt").write_text("1200")

    def turns():
        return customer.read(f"/v1/sessions/{session}")["items"]

    with Terminal(*CHAT, "--session", session) as terminal:
        terminal.expect("Said before.")
        send(terminal, f"注文 {order} を 1200 円返金してください", "ringi approvals approve")
        send(terminal, "さっきの返金はどうなりましたか", "まだ処理中")
        world.user("approver-1").approve_all(turns()[1])
        terminal.expect("返金は完了しています")
        assert "About your earlier request: 注文" in terminal.visible
        send(terminal, UP, "返金は完了しています")

        send(terminal, "/attach nowhere.txt", "cannot be attached")
        send(
            terminal, f"／ＡＴＴＡＣＨ　'{tmp_path}/領収 書.txt'", "next message takes 領収 書.txt"
        )
        slow = world.scripted(reply("Slowly. " * 100, pace=0.5))
        send(terminal, f"\x1b[200~/new\r\n{slow}\x1b[201~", "Slowly.")
        terminal.press(CTRL_C)
        terminal.expect("The request was cancelled.")
        last = turns()[-1]
        assert (last["status"], last["prompt"]) == ("cancelled", f"/new\n{slow}")
        assert [file["name"] for file in last["attachments"]] == ["領収 書.txt"]

        send(terminal, "/erase", "for good?")
        terminal.type("y")
        terminal.expect("The session is erased")
        assert customer.get(f"/v1/sessions/{session}").status_code == 404
        send(terminal, "/help", "Start a new session")
        eventually(lambda: terminal.visible.endswith("\n>"))
        terminal.press(CTRL_D)
        assert terminal.wait() == 0
        assert "Slowly." not in terminal.visible and "Traceback" not in terminal.screen
    assert len(world.payments(order)) == 1


def test_from_a_pipe_each_line_is_a_turn_and_stdout_holds_the_answers(world, ringi):
    refund = call("refund_order", order_id=world.new_order(), amount=5)
    prompts = [world.scripted(say("One.")), world.scripted(refund), world.scripted(say("Two."))]
    piped = "\ufeff" + "\r\n\r\n".join([*prompts, "/quit", "unread"])
    ran = ringi(*CHAT, "--session", "piped", stdin=piped.encode())
    assert (ran.code, ran.out) == (0, "One.\nTwo.\n")
    assert "A run still waits" in ran.err and "--session piped" in ran.err
    turns = ringi("sessions", "show", "piped", "--json").json()["items"]
    assert [run["prompt"] for run in turns] == prompts

    failing = world.scripted(fail("AccessDeniedException"))
    resumed = ringi(*CHAT, "--session", "piped", stdin=f"/new\n{failing}".encode())
    assert f"approve {turns[1]['approvals'][0]}" in resumed.err
    assert resumed.code == 1 and "ended as failed" in resumed.err
    assert len(ringi("sessions", "show", "piped", "--json").json()["items"]) == 3
