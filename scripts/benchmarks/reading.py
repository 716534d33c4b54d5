"""Bytes that an agent reads to complete the retry case"""

import json

from benchmarks.measure import ROOT, Place, table


def run(scratch, rounds):
    place, read = Place(scratch), {"orch": 0, "inbox": 0}

    def call(line):
        read[line.split()[0]] += len(reply := place.run(f"{line} --json"))
        return json.loads(reply)["data"]

    call("orch run create --run blog --goal 'Publish a blog post'")
    call("orch task add --run blog --task T1 --title 'Outline the post'")
    call("orch dispatch --run blog --task T1 --to worker-a")
    for verb, event in (("fail", "task_failed"), ("done", "task_done")):
        thread = call("inbox claim --agent worker-a --wait")["thread"]["thread_id"]
        call(f"inbox {verb} --agent worker-a --thread {thread} --summary 'One short sentence about it'")
        call(f"orch wait --run blog --for {event}")
        call("orch reconcile --run blog")
        call(
            "orch retry --run blog --task T1 --note 'Write for new users'"
            if verb == "fail"
            else "orch status --run blog"
        )
    skills = {name: (ROOT / "skills" / name / "SKILL.md").stat().st_size for name in read}
    table(
        ("agent", "skill", "replies", "in all"),
        [
            (who, skills[name], read[name], skills[name] + read[name])
            for who, name in (("leader", "orch"), ("worker", "inbox"))
        ],
    )
