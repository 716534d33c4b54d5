"""The page and the terminal view, on a run of 100,000 tasks"""

import json
import os
import pty
import select
import time
from statistics import median

from web.browser import chromium

from benchmarks.measure import Place
from benchmarks.plans import write_plan
from benchmarks.waiting import idle_percent

SEEN = """text => { window.seen = new Promise(done => new MutationObserver((_, watching) => {
  if (document.querySelector("#run").textContent.includes(text)) { watching.disconnect(); done(Date.now()); }
}).observe(document.body, { childList: true, subtree: true })); }"""


def change(place, thread, text):
    """When the writer replied."""
    writer = place.start(f"inbox progress --agent w --thread {thread} --summary {text} --json")
    writer.stdout.readline()
    return writer, time.time()


def run(scratch, rounds):
    place = Place(scratch)
    write_plan(scratch / "plan.json", 100_000, "chain")
    place("orch run create --run r --plan plan.json")
    thread = place("inbox claim --agent w")["thread"]["thread_id"]

    keyboard, screen = pty.openpty()
    place.env["TERM"] = "xterm"
    watch, lags = place.start("orch watch", stdout=screen), []
    for n in range(rounds):
        time.sleep(0.2)
        (writer, replied), drawn = change(place, thread, f"line{n}x"), b""
        while f"line{n}x".encode() not in drawn:
            drawn += os.read(keyboard, 65536)
        lags.append((time.time() - replied) * 1000)
        writer.communicate()
    while select.select([keyboard], [], [], 0.2)[0]:
        os.read(keyboard, 65536)
    print(f"- `watch`: a change after {median(lags):.0f} ms, and idles at {idle_percent([watch], 10):.2f}% of a core.")
    watch.kill()

    server = place.start("orch serve --port 0 --json")
    url = json.loads(server.stdout.readline())["data"]["url"]
    with chromium() as browser:
        opened, lags = [], []
        for _ in range(5):
            for context in browser.contexts:
                context.close()
            page, began = browser.new_page(), time.time()
            page.goto(url)
            page.wait_for_selector(".task")
            opened.append((time.time() - began) * 1000)
        for n in range(rounds):
            time.sleep(0.2)
            page.evaluate(SEEN, f"page{n}x")
            writer, replied = change(place, thread, f"page{n}x")
            lags.append(page.evaluate("() => window.seen") - replied * 1000)
            writer.communicate()
        idle = idle_percent([server])
    server.terminate()
    print(f"- The page opens in {median(opened):.0f} ms, and shows a change after {median(lags):.0f} ms.")
    print(f"- With the page open, its server idles at {idle:.2f}% of a core.")
