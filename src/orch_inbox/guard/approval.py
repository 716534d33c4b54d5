"""Asking a person about one run of one command. Only `approve` lets it through."""

import signal

from orch_inbox.clock import SECOND, span
from orch_inbox.core import forms
from orch_inbox.core.records import Question, Run
from orch_inbox.core.rules import answers
from orch_inbox.core.tables import questions
from orch_inbox.errors import OrchError
from orch_inbox.guard import secrets
from orch_inbox.guard.policy import Policy
from orch_inbox.guard.verdict import Match, Verdict
from orch_inbox.runtime import prompts
from orch_inbox.runtime.context import Context
from orch_inbox.text import clip, first_line

_SHOWN = 10_000
_STUCK_AFTER = 30  # seconds past the timeout
_ADVICE = "Do not try to get around this. Go on with other work, or tell your person what you need to run and why."


def obtain(ctx: Context, policy: Policy, command: str, matches: list[Match], agent: str, folder: str) -> Verdict:
    reasons = " ".join(dict.fromkeys(match["reason"] for match in matches))

    def denied(cause: str, why: str, **more: object) -> OrchError:
        return OrchError(
            "denied",
            f"this command needs a person's approval ({reasons}), and {why}",
            _ADVICE,
            cause=cause,
            matches=matches,
            **more,
        )

    # A database that stays locked must not hold us until the client gives up, and lets the command run.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(policy.timeout // SECOND + _STUCK_AFTER)
    try:
        question = _ask(ctx, policy, command, matches, agent, folder)
    except OrchError as error:
        raise denied("nobody_to_ask", f"there is nobody to ask: {error.message}") from None
    except KeyboardInterrupt:
        raise denied("cancelled", "the request was cancelled") from None
    finally:
        signal.alarm(0)
    if question.status != "answered":
        raise denied("timeout", f"none came within {span(policy.timeout)}", question_id=question.question_id)
    if question.chosen() != forms.APPROVE:
        note = f": {question.note}" if question.note else ""
        raise denied("denied", f"{question.answered_by} denied it{note}", question_id=question.question_id)
    return {
        "decision": "approved",
        "matches": matches,
        "question_id": question.question_id,
        "answered_by": question.answered_by,
    }


def _ask(ctx: Context, policy: Policy, command: str, matches: list[Match], agent: str, folder: str) -> Question:
    if ctx.terminal.prompter:
        prompts.fall_back_to_local(ctx)
    elif not prompts.is_mirrored(ctx):
        raise OrchError("no_database", "ORCH_MIRROR is off, and there is no local prompt")
    withheld = (
        not policy.discloses or secrets.holds_one(command) or any(secrets.MASK in match["unit"] for match in matches)
    )
    stored = (
        f"(withheld: {'it may hold a credential' if policy.discloses else 'the policy discloses none'})"
        if withheld
        else command
    )
    prompt = f"May {agent} run: {first_line(matches[0]['unit'], 120)}"
    form = forms.approval(prompt, _describe(stored, matches, secrets.redact(folder)), policy.timeout)
    with ctx.write(agent) as tx:
        run = tx.find(Run, ctx.caller.env.get("ORCH_RUN", ""))
        question = questions.create(tx, "approval", form, agent, run.run_id if run else None)
    if prompter := ctx.terminal.prompter:  # a local prompt stores nothing, so it can show the command itself
        ctx.terminal.prompter = lambda asked, still_open: prompter(
            {**asked, "body": _describe(command, matches, folder)}, still_open
        )
    try:
        prompts.until_settled(ctx, question, policy.timeout, "", prompt=True)
    except OrchError as error:
        if error.code != "timeout":
            raise
    finally:
        with ctx.write(agent) as tx:
            question = questions.require(tx, question.question_id)
            if question.status == "open":
                answers.expire(tx, question)
    return question


def _describe(command: str, matches: list[Match], folder: str) -> str:
    units = "\n".join(f"- {match['unit']}\n  {match['reason']} [{match['risk_class']}]" for match in matches)
    return f"Folder: {folder}\nCommand: {clip(command, _SHOWN)}\n\nIt needs approval for:\n{units}"
