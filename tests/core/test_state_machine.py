"""Random sequences of commands, against a small model of what callers were told."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from support.team import Team

from orch_inbox.core.tables import events

FINAL = ("done", "failed", "cancelled")
EXTRAS = [
    "--dispatch",
    "--dispatch",
    "",
    "--dispatch --max-attempts 2",
    "--gate Go? --dispatch",
    "--clarify What?",
    "--dispatch --time-limit 1h",
    "--dispatch --on-failure skip",
    "--gate Go? --recovery Again --dispatch",
]
LASTING = ["task_added", "task_dispatched", "task_claimed", "task_retried", "task_cancelled", "question_answered"]
pick = st.integers(0, 99)


class Model(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.team = Team(db, stay_connected=True)
        self.team.call("orch run delete --run r --confirm")
        self.team("orch run create --run r")
        self.after = {}
        self.ungated = set()  # tasks that need no approval, or have one
        self.gated = set()
        self.held = []
        self.endings = {}
        self.answers = {}
        self.seen = []

    def attempt(self, line, **how):
        reply, status = self.team.call(line, **how)
        assert status in (0, 1, 3), reply
        return reply.get("data")

    def task(self, number):
        return list(self.after)[number % len(self.after)]

    @precondition(lambda self: len(self.after) < 5)
    @rule(extras=st.sampled_from(EXTRAS), needs=st.lists(pick, max_size=2))
    def add(self, extras, needs):
        name, after = f"t{len(self.after)}", {self.task(number) for number in needs if self.after}
        if self.attempt(
            f"orch task add --run r --task {name} {extras} " + " ".join(f"--after {task}" for task in after)
        ):
            self.after[name] = after
            (self.gated if "--gate" in extras else self.ungated).add(name)

    @precondition(lambda self: self.after)
    @rule(
        number=pick,
        verb=st.sampled_from(["dispatch", "retry", "retry", "retry --force", "retry --force", "task skip", "cancel"]),
    )
    def steer(self, number, verb):
        task = self.task(number)
        if not (verb == "task skip" and task in self.gated):
            self.attempt(f"orch {verb} --run r --task {task}")

    @precondition(lambda self: self.gated)
    @rule(number=pick)
    def skip_gate(self, number):
        """It takes --confirm, and leaves one record. The trail outlives the run, so only what is new counts."""
        task = sorted(self.gated)[number % len(self.gated)]
        line, status, trail = f"orch task skip --run r --task {task}", self.team.states()[task], self.audit()
        self.team.call(line)
        assert (self.team.states()[task], self.audit()) == (status, trail)
        skipped = self.attempt(f"{line} --confirm") and status != "skipped"
        added = [(event["type"], event["task_id"]) for event in self.audit()[len(trail) :]]
        assert added == ([("gate_skipped", task)] if skipped else [])

    def audit(self):
        return self.team("orch audit --limit 0")["events"]

    @precondition(lambda self: self.after)
    @rule(number=pick, other=pick)
    def edit(self, number, other):
        task, needs = self.task(number), self.task(other)
        if self.attempt(f"orch task edit --run r --task {task} --after {needs}") and self.after[task] != {needs}:
            self.after[task] = {needs}
            self.ungated -= {task} & self.gated

    @rule()
    def claim(self):
        if claimed := self.attempt("inbox claim --agent w"):
            self.held.append(claimed["thread"]["thread_id"])

    @precondition(lambda self: self.held)
    @rule(
        number=st.integers(1, 3),
        call=st.sampled_from(
            ["done --summary s", "done --summary s", "fail --summary s", "progress", "ask --prompt Q --to human"]
        ),
    )
    def work(self, number, call):
        thread = self.held[-min(number, len(self.held))]
        if (data := self.attempt(f"inbox {call} --agent w --thread {thread}")) and "task" in data:
            assert self.endings.setdefault(thread, data["thread"]["status"]) == {"d": "done", "f": "failed"}[call[0]]

    @rule(
        number=st.integers(1, 3),
        act=st.sampled_from(["answer --answer approve"] * 3 + ["answer --answer deny", "expire", "force-resume"]),
    )
    def settle(self, number, act):
        if asked := self.team("orch question list --all --limit 0")["questions"]:
            question = asked[-min(number, len(asked))]
            if self.attempt(f"orch question {act} {question['question_id']} --confirm") and act.startswith("answer"):
                assert question["question_id"] not in self.answers
                self.answers[question["question_id"]] = act.split()[-1]
                if question["kind"] == "gate" and act.endswith("approve"):
                    self.ungated.add(question["task_id"])

    @rule(duration=st.sampled_from(["6m", "31m", "25h"]))
    def time_passes(self, duration):
        self.team.passes(duration)

    @rule(types=st.lists(st.sampled_from(events.TYPES), max_size=3), number=st.none() | pick, lose_reply=st.booleans())
    def read(self, types, number, lose_reply):
        # One lasting type keeps the wait from naming a target exactly, which may repeat by design.
        flags = f"--for {','.join(['task_added', *types])}" + (
            f" --task {self.task(number)}" if number is not None and self.after else ""
        )
        data = self.attempt(f"orch wait --run r --reader x --timeout 0 --limit 3 {flags}", lose_reply=lose_reply)
        if data and not lose_reply:
            self.seen += [event["event_id"] for event in data["events"]]

    @invariant()
    def holds(self):
        states = self.team.states()
        for task, needs in self.after.items():
            shown = self.team(f"orch task show --run r --task {task}")
            live = [attempt for attempt in shown["attempts"] if attempt["status"] not in FINAL]
            assert len(live) <= 1
            if live:
                assert all(states[other] in ("done", "skipped") for other in needs)
                assert task in self.ungated
            for attempt in shown["attempts"]:
                if attempt["status"] in FINAL or attempt["thread_id"] in self.endings:
                    assert self.endings.setdefault(attempt["thread_id"], attempt["status"]) == attempt["status"]
            assert all(
                question["answer"] == self.answers.get(question["question_id"]) for question in shown["questions"]
            )
        assert len(self.seen) == len(set(self.seen))

    def teardown(self):
        rest = self.attempt(f"orch wait --run r --reader x --timeout 0 --limit 0 --for {','.join(LASTING)}") or {
            "events": []
        }
        seen = self.seen + [event["event_id"] for event in rest["events"]]
        happened = self.team("orch events --run r --limit 0")["events"]
        assert all(seen.count(event["event_id"]) == 1 for event in happened if event["type"] in LASTING)
        self.team("orch doctor")
        self.team.close()


def test_invariants_hold_under_any_sequence(db, engine):
    run_state_machine_as_test(
        lambda: Model(db), settings=settings(max_examples=40 if engine == "sqlite" else 12, stateful_step_count=50)
    )


def test_each_skipped_gate_is_audited_whatever_the_trail_already_holds(db):
    """Random sequences seldom get this far."""
    for _ in range(2):
        model = Model(db)
        model.add(extras="--gate Go?", needs=[])
        for _ in range(2):
            model.skip_gate(number=0)
        assert model.team.states() == {"t0": "skipped"}
        model.teardown()
