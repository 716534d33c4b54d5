import { call, follow } from "./api.js";
import { refreshCards } from "./cards.js";
import { ago, byId, draw, empty, h, pill } from "./dom.js";
import { refreshRun } from "./run.js";
import { refreshTask } from "./task.js";

const LINK = { live: "Live", offline: "Reconnecting", expired: "Open the new address that orch serve printed" };

// What is being looked at lives in the address, so that reload and back work.
const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const go = (next) => (location.hash = new URLSearchParams(Object.entries(next).filter(([, value]) => value)));

async function refreshSide() {
  const records = view().records ?? 8;
  const [{ agents }, { events, page }] = await Promise.all([call("agents"), call("audit", { newest_first: true, limit: records })]);
  draw(byId("agents"), agents, () => list(agents, "No agent has been heard from.", (agent) => [
    h("p.line", {}, h("strong.grow.clip", {}, agent.agent), pill(agent.state)),
    h("p.dim", {}, agent.summary ?? agent.holding.join(", "), " · ", ago(agent.at)),
  ]));
  draw(byId("audit"), [events, page], () => [
    list(events, "Nothing has been decided yet.", (event) => [
      h("p", {}, h("strong", {}, event.type.replaceAll("_", " ")), ` by ${event.actor} via ${event.via}`),
      h("p.dim.clamp", {}, [event.prompt ?? event.task_id, event.summary].filter(Boolean).join(" → ")),
      h("p.dim", {}, ago(event.at)),
    ]),
    page.next && h("button.more", { "data-key": "older", onclick: () => go({ ...view(), records: events.length + 50 }) }, "Older records"),
  ]);
}

const list = (items, none, item) => (items.length ? h("ul.panel.notes", {}, items.map((each) => h("li", {}, item(each)))) : empty(none));

let busy = false;
let again = false;

async function refresh() {
  if (busy) return void (again = true);
  busy = true;
  const run = refreshRun(view(), go).then((shown) => refreshTask(shown, view().task));
  const failed = (await Promise.allSettled([refreshCards(), run, refreshSide()])).find((each) => each.reason);
  if (failed) linked("offline", failed.reason.code && failed.reason.message);
  busy = false;
  if (again) (again = false), refresh();
}

function linked(state, text) {
  byId("link").dataset.link = state;
  if (byId("link").textContent !== (text ||= LINK[state])) byId("link").textContent = text;
}

byId("task").addEventListener("close", () => view().task && go({ ...view(), task: undefined }));
addEventListener("hashchange", refresh);
follow(refresh, linked);
