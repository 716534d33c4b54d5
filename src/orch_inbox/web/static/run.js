// The list of runs, and the one that is chosen.

import { act, call } from "./api.js";
import { byId, draw, empty, h, pill } from "./dom.js";
import { graph } from "./graph.js";

const BY_PROGRESS = ["done", "skipped", "cancelled", "failed", "stale", "parked", "blocked", "running", "dispatched", "ready", "waiting"];
const [ROWS, GRAPHED] = [50, 500];
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

// `view` is { run, status, task, rows, runs }, and `go` changes it. Returns the run that is shown.
export async function refreshRun(view, go) {
  const { runs, page } = await call("run/list", { limit: view.runs ?? 6 });
  const run = view.run ?? runs[0]?.run_id;
  draw(byId("runs"), [runs, page, run], () => [
    runs.map((each) => tab(each, each.run_id === run, go)),
    page.next && h("button", { onclick: () => go({ ...view, runs: runs.length + ROWS }) }, "Older runs"),
  ]);
  if (!run) return draw(byId("run"), null, () => empty("No runs yet. A leader starts one with “orch run create”."));
  try {
    const listing = { run, status: view.status, limit: view.rows ?? ROWS };
    const data = await Promise.all([call("status", listing), call("graph", { run, limit: GRAPHED })]);
    draw(byId("run"), [data, view.status], () => panel(...data, { ...view, task: undefined, run }, go));
  } catch (error) {
    if (error.code !== "not_found") throw error;
    go({});
  }
  return run;
}

function tab(run, chosen, go) {
  return h("button.tab", { "aria-current": chosen && "true", "data-key": run.run_id, onclick: () => go({ run: run.run_id }) },
    h("span.dot", { "data-state": run.status, title: run.status }), h("span.name", {}, run.run_id),
    h("span.dim", {}, `${run.counts.done ?? 0}/${total(run.counts)}`));
}

function panel(status, picture, view, go) {
  const { run, counts, tasks, page, attention } = status;
  const open = (task) => go({ ...view, task });
  const present = BY_PROGRESS.filter((state) => counts[state]);
  const cancel = () => confirm(`Cancel the run ${run.run_id} and all its unfinished tasks?`) && act("cancel", { run: run.run_id });
  const filter = (state) => h("button.pill", {
    "data-state": state, "data-key": state, "aria-pressed": String(view.status === state),
    onclick: () => go({ run: run.run_id, status: view.status === state ? undefined : state }),
  }, `${counts[state].toLocaleString()} ${state}`);
  return h("div.panel", {},
    h("header", {}, h("h3.grow", {}, run.goal || run.run_id), pill(run.status, inWords(run)),
      ["active", "failed"].includes(run.status) && h("button.quiet", { "data-key": "cancel run", onclick: cancel }, "Cancel run")),
    h("div.bar", {}, present.map((state) => {
      const part = h("span", { "data-state": state });
      part.style.flexGrow = counts[state];
      return part;
    })),
    h("div.filters", {}, BY_PROGRESS.filter((state) => counts[state] || state === view.status).map(filter)),
    attention.filter((item) => ["failed", "stale"].includes(item.kind)).slice(0, 3).map((item) => stuck(item, run.run_id)),
    graph(picture, open),
    tasks.length ? h("ul.rows", {}, tasks.map((task) => row(task, open))) : empty("No tasks here."),
    page.next && h("button.more", { "data-key": "more", onclick: () => go({ ...view, rows: tasks.length + 4 * ROWS }) },
      `Show more of the ${page.total.toLocaleString()}`));
}

const inWords = ({ status, paused, without = {} }) => paused && status === "active" ? "paused"
  : [status, ...Object.entries(without).map(([state, count]) => `${count.toLocaleString()} ${state}`)].join(", ");

const stuck = (item, run) => h("div.stuck", { "data-state": item.kind },
  h("span.grow.clip", {}, h("strong", {}, `${item.task_id} `), item.kind === "failed" ? "failed: " : "is stale: ", item.summary),
  h("button", { "data-key": `retry ${item.task_id}`, onclick: () => act("retry", { run, task: item.task_id }) }, "Retry"));

const row = (task, open) => h("li", {}, h("button.task", { "data-key": `task ${task.task_id}`, onclick: () => open(task.task_id) },
  pill(task.status),
  h("span.what", {}, h("span.clip", {}, h("strong", {}, task.task_id), " ", task.title !== task.task_id && task.title),
    task.summary && h("span.dim.clip", {}, task.concerns.length > 0 && h("span.warning", {}, "With concerns. "), task.summary)),
  h("span.dim.who", {}, task.claimed_by ?? task.assigned_to, task.attempt_no > 1 && ` · try ${task.attempt_no}`)));
