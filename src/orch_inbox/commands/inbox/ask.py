"""`inbox ask`"""

from orch_inbox.attempts import mailbox
from orch_inbox.core import views
from orch_inbox.core.kinds import Audience
from orch_inbox.core.records import Run
from orch_inbox.core.rules import answers
from orch_inbox.core.tables import threads
from orch_inbox.errors import invalid
from orch_inbox.options import Option
from orch_inbox.runtime import prompts
from orch_inbox.runtime.context import Context
from orch_inbox.runtime.question_options import Choices, Prompt, WaitForAnswer, form_of
from orch_inbox.runtime.shared_options import WAIT, Agent, Relay, ThreadId, Timeout
from orch_inbox.typing_lite import Annotated, Unpack

To = Annotated[Audience, Option("WHO", "leader (the default on a thread) or human.", choices=("leader", "human"))]


def ask(
    ctx: Context,
    *,
    agent: Agent,
    thread: ThreadId | None = None,
    prompt: Prompt,
    to: To | None = None,
    wait: WaitForAnswer = False,
    timeout: Timeout = WAIT,
    relay: Relay = False,
    **choices: Unpack[Choices],
) -> mailbox.News:
    """Ask the leader or a person. Your thread is blocked, and its lease paused, until the answer is in.

    $ inbox ask --agent writer --thread THREAD --prompt "Which tone?" --option formal=Formal --option casual=Casual
    """
    if to == "leader" and not thread:
        raise invalid("a question to the leader needs --thread")
    form = form_of(prompt, to or ("leader" if thread else "human"), choices)
    form["prompt"], form["body"] = ctx.redact(prompt), form["body"] and ctx.redact(form["body"])
    for choice in form["options"]:
        choice["label"], choice["description"] = (
            ctx.redact(choice["label"]),
            choice["description"] and ctx.redact(choice["description"]),
        )
    if relay and prompts.fall_back_to_local(ctx):
        thread = None
    with ctx.write(agent) as tx:
        if thread:
            question = answers.ask_on(tx, form, agent, threads.require(tx, thread))
        else:
            run = tx.find(Run, ctx.caller.env.get("ORCH_RUN", ""))
            question = answers.ask(tx, form, agent, run.run_id if run else None)
    if wait:
        hint = f"inbox wait --agent {agent} --question {question.question_id}"
        question = prompts.until_settled(ctx, question, timeout, hint, prompt=True)
    if question.status == "open":
        return {"thread": None, "question": views.question_receipt(question), "messages": []}
    return mailbox.outcome(ctx, agent, question)
