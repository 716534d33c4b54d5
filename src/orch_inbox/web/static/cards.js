// Questions to a person. A card keeps its place once it is settled, so that the next one never slides under a finger.

import { act, call } from "./api.js";
import { ago, byId, draw, h, pill, timeLeft } from "./dom.js";

const KINDS = { approval: "Command", gate: "Gate", clarify: "Clarification", question: "Question", review: "Review", budget: "Budget" };
const cards = new Map();

export async function refreshCards() {
  const [open, parked] = await Promise.all([call("question/list", { limit: 0 }), call("question/list", { parked: true })]);
  const listed = [...open.questions.filter((q) => q.to === "human"), ...parked.questions];
  const current = new Map(listed.map((q) => [q.question_id, q]));
  for (const id of new Set([...cards.keys(), ...current.keys()])) {
    const card = cards.get(id);
    const row = current.get(id);
    if (row ? card?.status === row.status : ["answered", "withdrawn"].includes(card.status)) continue;
    const whole = row && !JSON.stringify(row).includes("… [");
    show(id, whole ? row : await call("question/show", { question: id }).then((data) => data.question, gone));
  }
  const waiting = listed.filter((q) => q.status === "open").length;
  byId("calm").hidden = cards.size > 0;
  document.title = waiting ? `(${waiting}) orch` : "orch";
}

function gone(error) {
  if (error.code !== "not_found") throw error;
}

function show(id, question) {
  if (!question) return dismiss(id);
  const node = cards.get(id)?.node ?? byId("cards").appendChild(h("article.card", { tabindex: -1 }));
  const hadFocus = node.contains(document.activeElement);
  cards.set(id, { node, status: question.status });
  node.dataset.status = question.status;
  draw(node, question, contents);
  if (hadFocus) node.focus({ preventScroll: true });
}

function dismiss(id) {
  cards.get(id)?.node.remove();
  cards.delete(id);
  byId("calm").hidden = cards.size > 0;
}

function contents(q) {
  const about = [q.run_id, q.task_id].filter(Boolean).join(" / ");
  return [
    h("header", {}, pill(q.status, KINDS[q.kind]), h("span.dim.grow", {}, [q.asked_by, about].filter(Boolean).join(" · ")),
      q.status === "open" && q.deadline_at ? timeLeft(q.deadline_at) : ago(q.answered_at ?? q.asked_at)),
    h("h3", {}, q.prompt),
    q.body && h(q.kind === "approval" ? "pre.context.code" : "pre.context", { tabindex: 0 }, q.body),
    q.status === "open" ? (q.kind === "review" ? verdict(q) : q.options.length ? choices(q) : freeAnswer(q)) : outcome(q),
  ];
}

const answer = (q, given, note) => act("question/answer", { question: q.question_id, answer: given, note, confirm: true });

function verdict(q) {
  const note = h("textarea", { rows: 2, "aria-label": "Note for the author", placeholder: "Note for the author" });
  const choose = (id) => {
    note.required = id === "changes";
    if (note.reportValidity()) answer(q, [id], note.value.trim() || undefined);
  };
  const button = ({ id, label }) =>
    h(`button.choice${id === q.escape ? ".escape" : ""}`, { type: "button", onclick: () => choose(id) }, h("span.label", {}, label));
  return h("div.choices", {}, note, q.options.map(button));
}

function choices(q) {
  const face = (option) => [
    h("span.label", {}, option.label, option.id === q.recommended && h("span.badge.recommended", {}, "recommended"),
      option.flags.map((flag) => h("span.badge", {}, flag.replaceAll("_", " ")))),
    option.description && h("span.dim", {}, option.description),
  ];
  const button = (option) => {
    const look = option.id === q.escape ? ".escape" : option.id === q.recommended ? ".primary" : "";
    return h(`button.choice${look}`, { type: "button", onclick: () => answer(q, [option.id]) }, face(option));
  };
  if (!q.multi) return h(["gate", "approval", "budget"].includes(q.kind) ? "div.choices.pair" : "div.choices", {}, q.options.map(button));
  const boxes = q.options.filter((option) => option.id !== q.escape).map((option) =>
    h("label.choice.tick", {}, h("input", { type: "checkbox", name: "answer", value: option.id }), h("span", {}, face(option))));
  return form(q, boxes, q.options.filter((option) => option.id === q.escape).map(button));
}

const freeAnswer = (q) =>
  form(q, h("textarea", { name: "answer", rows: 2, required: true, "aria-label": "Your answer", placeholder: "Your answer" }));

function form(q, fields, after) {
  const onsubmit = (event) => {
    event.preventDefault();
    const given = new FormData(event.target).getAll("answer");
    if (given.length) answer(q, given);
  };
  return h("form.choices", { onsubmit }, fields, h("button.solid", {}, "Send"), after);
}

function outcome(q) {
  if (q.status === "expired") {
    const reopen = () => act("question/force-resume", { question: q.question_id, confirm: true });
    return h("footer", {}, h("span.grow", {}, q.task_id ? "It expired, so its task is parked." : "It expired."), h("button", { onclick: reopen }, "Reopen"));
  }
  const labels = [q.answer].flat().map((id) => q.options.find((option) => option.id === id)?.label ?? id).join(", ");
  const said = q.status === "answered" ? [`Answered by ${q.answered_by} via ${q.answered_via}: `, h("strong", {}, labels)] : "It was withdrawn.";
  return h("footer", {}, h("span.grow", {}, said), h("button", { onclick: () => dismiss(q.question_id) }, "Dismiss"));
}
