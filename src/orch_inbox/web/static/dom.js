// Elements are built here and nowhere else. Strings become text nodes, so agents' text is never markup.

const SVG = new Set(["svg", "g", "path", "rect", "text", "title", "circle"]);
const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g; // they could make a command read as another

export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  node.append(...kept.map((child) => (child instanceof Node ? child : String(child).replace(DIRECTION_MARKS, "\ufffd"))));
  return node;
}

export const byId = (id) => document.getElementById(id);

const drawn = new WeakMap();

// Redraws only if the data changed, and keeps the keyboard's place and any scrolling.
export function draw(place, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(place) === key) return;
  drawn.set(place, key);
  const focused = place.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolled = [...place.querySelectorAll(".scroll")].map((node) => [node.scrollLeft, node.scrollTop]);
  place.replaceChildren(...[build(data)].flat(Infinity).filter(Boolean));
  place.querySelectorAll(".scroll").forEach((node, i) => node.scrollTo(...(scrolled[i] ?? [0, 0])));
  if (focused) place.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

export const pill = (status, label = status) => h("span.pill", { "data-state": status }, label.replaceAll("_", " "));
export const empty = (text) => h("p.empty", {}, text);
export const ago = (iso) => h("time", { datetime: iso, title: new Date(iso).toLocaleString() }, relative(iso));

function relative(iso, deadline = false) {
  const seconds = Math.round((Date.parse(iso) - Date.now()) / 1000);
  const size = Math.abs(seconds);
  const [unit, name] = size >= 172800 ? [86400, "d"] : size >= 5400 ? [3600, "h"] : size >= 120 ? [60, "min"] : [1, "s"];
  const amount = `${Math.round(size / unit)} ${name}`;
  if (deadline) return seconds > 0 ? `${amount} left` : "out of time";
  return size < 60 ? "just now" : `${amount} ago`;
}

export const timeLeft = (iso) => h("time.deadline", { datetime: iso }, relative(iso, true));

setInterval(() => {
  for (const node of document.querySelectorAll("time")) {
    const text = relative(node.dateTime, node.classList.contains("deadline"));
    if (node.textContent !== text) node.textContent = text;
  }
}, 1000);
