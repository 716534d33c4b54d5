// A run's tasks by stage, left to right. Past what can be read as boxes and arrows, each task is a tile.

import { h } from "./dom.js";

const BOXES_UP_TO = 60;
const [WIDTH, HEIGHT, ACROSS, DOWN] = [124, 32, 156, 42];

export function graph({ tasks, page }, open) {
  if (tasks.length < 2) return null;
  const part = page.total > tasks.length && h("p.dim", {}, `The first ${tasks.length} of ${page.total.toLocaleString()} tasks.`);
  return [tasks.length > BOXES_UP_TO ? tiles(tasks, open) : boxes(tasks, open), part];
}

// The list below offers each task to the keyboard, so the picture adds no stops of its own.
const face = (task, open) => ({ "data-state": task.status, onclick: () => open(task.task_id) });
const caption = (task) => `${task.task_id}: ${task.status}`;

function tiles(tasks, open) {
  const ordered = tasks.toSorted((a, b) => a.stage - b.stage);
  return h("div.tiles", { role: "img", "aria-label": "The tasks in order, coloured by state" },
    ordered.map((task) => h("span", { ...face(task, open), title: caption(task) })));
}

function boxes(tasks, open) {
  const stages = Object.values(Object.groupBy(tasks, (task) => task.stage));
  const tallest = Math.max(...stages.map((stage) => stage.length));
  const places = new Map(stages.flatMap((stage, column) =>
    stage.map((task, row) => [task.task_id, { x: column * ACROSS + 1, y: (row + (tallest - stage.length) / 2) * DOWN + 1 }])));
  const arrows = tasks.flatMap((task) => task.after.filter((id) => places.has(id)).map((id) => {
    const [from, to] = [places.get(id), places.get(task.task_id)];
    const [x, y, endY] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
    const bend = to.x - (ACROSS - WIDTH);
    return h("path", { d: `M${x} ${y}H${bend}C${bend + 18} ${y} ${to.x - 18} ${endY} ${to.x} ${endY}` });
  }));
  const nodes = tasks.map((task) => {
    const { x, y } = places.get(task.task_id);
    const name = task.task_id.length > 14 ? `${task.task_id.slice(0, 13)}…` : task.task_id;
    return h("g", { ...face(task, open), transform: `translate(${x} ${y})` }, h("title", {}, caption(task)),
      h("rect", { width: WIDTH, height: HEIGHT, rx: 8 }), h("circle", { cx: 13, cy: HEIGHT / 2, r: 4 }), h("text", { x: 23, y: 20.5 }, name));
  });
  const size = { width: (stages.length - 1) * ACROSS + WIDTH + 2, height: (tallest - 1) * DOWN + HEIGHT + 2 };
  return h("div.graph.scroll", {}, h("svg", { ...size, role: "img", "aria-label": "The tasks and what each waits for" }, arrows, nodes));
}
