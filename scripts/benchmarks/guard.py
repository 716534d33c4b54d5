"""The guard"""

import json

from benchmarks.measure import Place, table

LINES = {
    "an everyday line": "cd src && git status --short | head -20; pytest -q 2>&1 | tail -5",
    "a heredoc of 1 MB": "cat > data.txt <<EOF\n" + "a line of data, git push\n" * 40_000 + "EOF",
    "500,000 words": "echo " + "x " * 500_000,
    "3,000 levels deep": "echo " + "$(" * 3000 + ")" * 3000,
}


def run(scratch, rounds):
    place = Place(scratch)
    (scratch / ".orch").mkdir()
    place("inbox guard install --client claude")
    place("orch run create --run r")
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": LINES["an everyday line"]}}).encode()
    for n in range(rounds):
        place(f"orch task add --run r --task t{n} --dispatch", "hot")
        place.run(f"inbox guard hook --policy {scratch}/.orch/guard.json", "hook", event)
    print(f"An allowed hook: {place.ms('hook'):.1f} ms, {place.ms('hook') / place.ms('hot'):.2f}x `task add`.\n")
    decisions = {
        name: [place("inbox guard check --command-file -", name, line.encode())["decision"] for _ in range(5)]
        for name, line in LINES.items()
    }
    table(
        ("`guard check` of", "decision", "ms"),
        [(name, decided[0], place.ms(name)) for name, decided in decisions.items()],
    )
