"""Scripted runs to take pictures of."""

import json
import os
import sys
import tempfile
from pathlib import Path

from support.shell import ROOT, Shell, eventually
from support.team import Team
from web.browser import chromium, serve

from orch_inbox.clock import Clock

TASKS = {
    "design": ("Design the search API", []),
    "index": ("Build the product index", ["design"]),
    "api": ("Add the /search endpoint", ["design"]),
    "ui": ("Add the search box", ["design"]),
    "docs": ("Write the user guide", ["design"]),
    "review": ("Review the changes", ["index", "api", "ui"]),
    "deploy": ("Deploy to staging", ["review", "docs"]),
}
ENGINES = [
    {"id": "pg", "label": "PostgreSQL full text", "description": "No new service to run.", "flags": ["safest"]},
    {
        "id": "own",
        "label": "A search server",
        "description": "Forgives typos; one more thing to host.",
        "flags": ["thorough"],
    },
]


def start(team, tasks, goal):
    Path("plan.json").write_text(json.dumps({"goal": goal, "tasks": tasks}))
    team("orch run create --run shop-search --plan plan.json")


def empty(team, shell):
    team("orch init")


def busy(team, shell):
    start(
        team,
        [{"id": name, "title": title, "after": after} for name, (title, after) in TASKS.items()],
        "Add product search to the shop",
    )
    team(f"inbox done --agent ada --thread {team.claim('ada')} --summary 'One endpoint, ranked by relevance'")
    index, api, ui, docs = (team.claim(agent) for agent in ("ada", "bo", "cy", "di"))
    team(f"inbox done --agent bo --thread {api} --summary 'Endpoint and 14 tests added'")
    asked = team(f"inbox ask --agent cy --thread {ui} --prompt 'Search while typing?'")["question"]["question_id"]
    team(f"orch question answer {asked} --answer 'Yes, after 200 ms'")
    team(f"inbox progress --agent cy --thread {ui} --summary 'The box works; adding keyboard support'")
    team(f"inbox fail --agent di --thread {docs} --summary 'The guide folder is not in this repository'")
    Path("options.json").write_text(json.dumps(ENGINES))
    context = "The catalogue has 40,000 products."
    team(
        f"inbox ask --agent ada --thread {index} --to human --prompt 'Which search engine?' "
        "--options-json options.json --recommend pg --body",
        context,
    )
    team("inbox presence --agent ada --state blocked --summary 'Waiting to hear which engine'")
    team("inbox presence --agent cy --state working --summary 'Adding keyboard support'")
    Path("guard.json").write_text((ROOT / "src/orch_inbox/guard/starter-policy.json").read_text())
    shell.start(
        f"inbox guard request --agent bo --policy {Path.cwd()}/guard.json "
        "--command 'npm test && git push origin search'",
        cwd="/srv",
    )
    eventually(lambda: len(team("orch question list")["questions"]) == 2)
    team("orch question ask --run shop-search --prompt 'What should an empty search show?' --deadline 2h")


def large(team, shell):
    start(
        team,
        [{"id": f"file-{n}", "title": f"Port module {n}", "after": [f"file-{n - 20}"] * (n >= 20)} for n in range(500)],
        "Port 500 modules",
    )
    for n in range(230):
        thread = team.claim(f"w{n % 7}")
        if n < 222:
            (team.fail if n % 50 == 49 else team.done)(thread, agent=f"w{n % 7}")


def photograph(browser, scene, shots):
    """`shots` maps paths to a width, a theme and where in the page to go."""
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        team, shell = Team(f"{scratch}/coord.db"), Shell(Path(scratch), f"{scratch}/coord.db")
        team.clock = Clock()
        try:
            scene(team, shell)
            _, url = serve(shell)
            for path, (width, theme, place) in shots.items():
                page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=theme)
                page.goto(url + place)
                for part in (
                    "#run > *",
                    "#audit > *",
                    "#cards > *, #calm:not([hidden])",
                    *["dialog[open]"] * bool(place),
                ):
                    page.wait_for_selector(part)
                page.screenshot(path=path, full_page=scene is not large and not place)
        finally:
            shell.close()


if __name__ == "__main__":
    with chromium() as browser:
        if len(sys.argv) == 1:
            photograph(browser, busy, {ROOT / "docs/page.png": (1240, "light", "")})
        for folder in [Path(name).resolve() for name in sys.argv[1:]]:
            for scene in (empty, busy, large):
                looks = [
                    (width, theme, place)
                    for width in (360, 1240)
                    for theme in ("light", "dark")
                    for place in ["", *["#task=ui"] * (scene is busy)]
                ]
                photograph(
                    browser,
                    scene,
                    {folder / f"{scene.__name__}-{w}-{t}{'-task' * bool(p)}.png": (w, t, p) for w, t, p in looks},
                )
