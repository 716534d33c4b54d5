"""The page, in a real browser."""

import json

import pytest
from playwright.sync_api import expect
from support.shell import asset, reply_of
from web.browser import chromium, serve

ASK = "orch question ask --run r --prompt Fruit? --option a=Apple --option b=Banana"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, shell):
    page, faults = browser.new_page(viewport={"width": 360, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    page.server, page.address = serve(shell, program=asset("orch"))
    page.goto(page.address)
    expect(page.locator("#link")).to_have_text("Live")
    yield page
    assert faults == []
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    page.close()


def answer_of(shell, asked):
    question = shell(f"orch question show {asked['question']['question_id']} --wait")["question"]
    return question["answer"], question["answered_via"]


def test_questions_are_answered_by_tap_keyboard_and_form(shell, page):
    assert "token" not in page.url
    single, multi, free = shell(ASK), shell(f"{ASK} --multi"), shell("orch question ask --prompt Why?")
    cards = page.locator(".card")
    cards.nth(2).get_by_label("Your answer").fill("Because")
    cards.nth(0).get_by_role("button", name="Banana").press("Enter")
    for name in ("Apple", "Banana"):
        cards.nth(1).get_by_label(name).check()
    for n in (1, 2):  # what was typed has outlived the updates in between
        cards.nth(n).get_by_role("button", name="Send").click()
    assert [answer_of(shell, asked) for asked in (single, multi, free)] == [
        ("b", "page"),
        (["a", "b"], "page"),
        ("Because", "page"),
    ]


def test_a_tap_that_lost_the_race_changes_nothing_and_the_card_says_who_won(shell, page):
    asked = shell(ASK)

    def let_the_cli_win(route):
        shell(f"orch question answer {asked['question']['question_id']} --answer a --via slack:U1 --confirm")
        route.continue_()

    page.route("**/question/answer", let_the_cli_win)
    page.get_by_role("button", name="Banana").click()
    expect(page.locator(".card")).to_contain_text("Answered by U1 via slack:U1: Apple")
    expect(page.locator("#audit")).to_contain_text("answer refused")
    assert answer_of(shell, asked) == ("a", "slack:U1")


def test_a_guarded_command_is_denied(repo, shell, page):
    shell("inbox guard install --client claude")
    request = shell.start("inbox guard request --command 'git push' --json")
    page.get_by_role("button", name="Deny").click()
    assert reply_of(request)["error"]["details"]["cause"] == "denied"


def test_a_task_changes_state_and_is_retried_and_cancelled(shell, page):
    thread = shell("orch task add --run r --task a --dispatch")["task"]["thread_id"]
    row = page.locator(".task .pill")
    for line, status in (("claim", "running"), ("fail --summary broke", "failed")):
        shell(f"inbox {line} --agent w --thread {thread}")
        expect(row).to_have_text(status)
    page.get_by_role("button", name="Retry").click()
    expect(row).to_have_text("dispatched")
    row.click()
    expect(page.locator("dialog")).to_contain_text("broke")
    page.get_by_role("button", name="Cancel task").click()
    expect(row).to_have_text("cancelled")


def test_an_expired_question_can_be_reopened(shell, page):
    shell(f"{ASK} --deadline 0.2")
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_role("button", name="Apple")).to_be_visible()


def test_markup_in_any_field_stays_text(shell, page, folder):
    def say(line, *flags):
        return shell(line, *(word for flag in flags for word in (f"--{flag}", MARKUP)))

    say("orch run create --run s", "goal")
    say("orch task add --run s --task a --dispatch", "title", "body")
    shell("orch task add --run s --task b --after a")
    mine = "--agent w --thread " + shell("inbox claim --agent w")["thread"]["thread_id"]
    (folder / "o.json").write_text(json.dumps([{"id": "a", "label": MARKUP, "description": MARKUP}]))
    asked = say(f"inbox ask {mine} --to human --options-json o.json", "prompt", "body")
    expect(page.locator(".card").get_by_text(MARKUP)).to_have_count(4)
    say(f"orch question answer {asked['question']['question_id']} --confirm", "answer", "via", "note")
    say("inbox presence --agent w --state done", "summary")
    say(f"inbox done {mine}", "summary", "body", "concern", "artifact")
    page.locator(".task").first.click()
    for place in ("#run", "#agents", "#audit", "dialog .turn >> nth=-1"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("main img, main b, dialog img, dialog b")).to_have_count(0)


def test_it_reconnects_by_itself(shell, page):
    page.route("**/changes", lambda route: route.abort())
    page.reload()
    expect(page.locator("#link")).to_have_text("Reconnecting")
    shell(ASK)
    page.unroute("**/changes")
    expect(page.get_by_role("button", name="Apple")).to_be_visible()
    page.server.terminate()
    assert (page.server.communicate(timeout=60), page.server.returncode) == ((b"", b""), 0)


@pytest.mark.engine("sqlite")
def test_a_review_is_sent_back_only_with_a_note(shell, page):
    thread = shell("orch task add --run r --task a --review human --dispatch")["task"]["thread_id"]
    shell("inbox claim --agent w")
    asked = shell(f"inbox done --agent w --thread {thread} --summary", MARKUP)
    expect(page.locator(".card")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Ask for changes").click()
    page.get_by_label("Note for the author").fill("Shorter")
    page.get_by_role("button", name="Ask for changes").click()
    assert answer_of(shell, asked) == ("changes", "page")
    assert "Shorter" in shell("inbox claim --agent w")["brief"]
