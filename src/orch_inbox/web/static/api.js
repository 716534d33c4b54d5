import { byId } from "./dom.js";

export async function call(command, options = {}) {
  const response = await fetch(`api/${command}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(options),
  });
  if (!response.ok) throw new Error(await response.text());
  const reply = await response.json();
  if (!reply.ok) throw Object.assign(new Error(reply.error.message), reply.error);
  return reply.data;
}

let hiding;

// For what a person asked for: a refusal is shown, not thrown.
export async function act(command, options) {
  try {
    return await call(command, options);
  } catch (error) {
    const notice = byId("notice");
    (byId("task").open ? byId("task") : document.body).append(notice);
    notice.textContent = error.message;
    notice.hidden = false;
    clearTimeout(hiding);
    hiding = setTimeout(() => (notice.hidden = true), 8000);
  }
}

// Calls `changed` on connecting and after each commit, and `linked` with the connection's state.
export function follow(changed, linked) {
  const source = new EventSource("changes");
  source.onmessage = () => (linked("live"), changed());
  source.onerror = async () => {
    linked("offline");
    if (source.readyState !== EventSource.CLOSED) return; // the browser is already trying again
    if ((await fetch(".").catch(() => null))?.status === 401) linked("expired");
    setTimeout(() => follow(changed, linked), 2000);
  };
}
