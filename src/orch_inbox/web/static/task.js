// One task: what it asks, and each attempt as a conversation.

import { act, call } from "./api.js";
import { ago, byId, draw, h, pill } from "./dom.js";

const dialog = byId("task");
const note = h("input", { "data-key": "note", placeholder: "A note for the worker (optional)", "aria-label": "Note" });

export async function refreshTask(run, name) {
  if (!run || !name) return dialog.close();
  const data = await call("task/show", { run, task: name }).catch((error) => {
    if (error.code !== "not_found") throw error;
  });
  if (!data) return dialog.close();
  draw(dialog, [run, data], () => contents(run, data));
  if (!dialog.open) {
    note.value = "";
    dialog.showModal();
  }
}

function contents(run, { task, attempts, questions }) {
  const steer = (command) => act(command, { run, task: task.task_id, note: note.value || undefined });
  const cancel = () => confirm(`Cancel ${task.task_id} and all that depends on it?`) && steer("cancel");
  const asked = (thread) => questions.filter((q) => q.thread_id === thread).map((q) => ({
    at: q.asked_at, sender: q.asked_by, kind: `${q.kind} · ${q.status}`, summary: q.prompt,
    body: thread || q.answer === null ? null : `${q.answered_by}: ${q.answer}`,
  }));
  return [
    h("header", {}, pill(task.status), h("h3.grow", {}, task.task_id, " ", task.title !== task.task_id && h("span.dim.clamp", {}, task.title)),
      h("button.quiet", { "data-key": "close", onclick: () => dialog.close() }, "Close")),
    h("div.body.scroll", {},
      h("p.dim", {}, `${task.execution_mode} mode`, task.assigned_to && ` · for ${task.assigned_to}`, task.after.length > 0 && ` · after ${task.after.join(", ")}`),
      task.body && h("pre.context", { tabindex: 0 }, task.body),
      asked(null).map(turn),
      attempts.map((attempt) => h("section.attempt", {},
        h("h4", {}, `Attempt ${attempt.attempt_no} `, pill(attempt.status), " ", h("span.dim", {}, [attempt.claimed_by, attempt.reason].filter(Boolean).join(" · "))),
        [...asked(attempt.thread_id), ...attempt.messages].sort((a, b) => a.at.localeCompare(b.at)).map(turn),
        attempt.summary && !attempt.messages.some((message) => message.kind === "result") && h("p.dim", {}, attempt.summary),
        attempt.workspace?.branch && h("p.dim.code", {}, attempt.workspace.branch)))),
    !["done", "skipped", "cancelled"].includes(task.status) && h("footer", {}, note,
      ["failed", "stale", "parked"].includes(task.status) && h("button.solid", { "data-key": "retry", onclick: () => steer("retry") }, "Retry"),
      h("button", { "data-key": "cancel", onclick: cancel }, "Cancel task")),
  ];
}

const turn = (message) => h("div.turn", { "data-state": message.outcome },
  h("p.dim", {}, h("strong", {}, message.sender), ` ${message.kind.replaceAll("_", " ")} · `, ago(message.at)),
  [message.summary, message.body].filter(Boolean).map((text) => h("pre", {}, text)),
  message.artifacts?.map((path) => h("p.code", {}, path)),
  message.concerns?.map((concern) => h("p.warning", {}, `Concern: ${concern}`)));
