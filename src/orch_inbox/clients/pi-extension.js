// The orch guard for Pi, written by `inbox guard install`. It shows prompts; `inbox` makes every decision.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const settings = __SETTINGS__;
const env = process.env;
const agent = `--agent=${env.ORCH_AGENT || "pi"}`;
const mirrored = env.ORCH_MIRROR?.toLowerCase() !== "off";
// A task's thread is in the database of the loop that started us.
const taskDatabase = `--db=${(env.ORCH_THREAD && env.ORCH_DB) || settings.database}`;

// Answers take stdin, so the input goes through descriptor 3. Node makes that a socket, which /dev/fd cannot open,
// hence the pipe. Should `cat` fail, a byte that is not UTF-8 makes `inbox` refuse the part that it got.
const THROUGH_A_PIPE = `exec 4<&0; { command -p cat <&3 || printf '\\377'; } | "$@" 3<&0 <&4`;
const STATUS_TIMEOUT = 10_000;
const SUBMIT = "Submit";

const QUESTION = {
  type: "object",
  required: ["question", "options"],
  properties: {
    question: { type: "string" },
    context: { type: "string", description: "What the person needs to know in order to choose." },
    options: {
      type: "array",
      minItems: 1,
      items: {
        type: "object",
        required: ["id", "label"],
        properties: {
          id: { type: "string", description: "Letters, digits, - and _." },
          label: { type: "string" },
          description: { type: "string" },
          flags: { type: "array", items: { type: "string" }, description: "Badges, such as safest or destructive." },
        },
      },
    },
    recommend: { type: "string", description: "The id of the option that you would choose." },
    escape: { type: "string", description: "The id of the option that means: do not go on. Default: an added stop." },
    multi: { type: "boolean", description: "Allow several choices." },
    submit: { type: "boolean", description: "Have a single choice selected first, then submitted." },
    deadline: { type: "string", description: "How long to wait, such as 15m. Default: 24h." },
  },
};

/** Resolves to the reply's data, and rejects on anything else. `input` is the file that `inputFlag` names. */
function inbox(words, inputFlag, input, { prompt, signal, timeout }) {
  const argv = [...settings.inbox, ...words, agent, "--json"];
  return new Promise((resolve, reject) => {
    const child = prompt
      ? spawn("/bin/sh", ["-c", THROUGH_A_PIPE, "sh", ...argv, "--relay", inputFlag, "/dev/fd/3"], {
          stdio: ["pipe", "pipe", "pipe", "pipe"],
        })
      : spawn(argv[0], [...argv.slice(1), ...(input === undefined ? [] : [inputFlag, "-"])], { signal, timeout });
    child.on("error", reject);
    for (const stream of child.stdio) stream.on("error", () => {}); // it may exit before it reads; its reply says why
    child.stdio[prompt ? 3 : 0].end(input);

    const exited = new AbortController();
    let output = "";
    let complaint = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
    createInterface({ input: child.stderr }).on("line", (line) => {
      const question = prompt && parse(line)?.question;
      if (!question) return void (complaint = line);
      prompt(question, AbortSignal.any(signal ? [signal, exited.signal] : [exited.signal])).then(
        (ids) => child.stdin.write(`${JSON.stringify(ids)}\n`),
        () => child.stdin.end(),
      );
    });
    child.on("close", (status) => {
      exited.abort();
      const reply = parse(output);
      if (status === 0 && reply?.ok) return resolve(reply.data);
      const { message = `inbox failed (exit ${status}): ${complaint}`, hint } = reply?.error ?? {};
      reject(new Error(hint ? `${message}. ${hint}` : message));
    });
  });
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** With control characters spelled out, so that no part of a command can hide from the person who approves it. */
function visible(text) {
  return text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);
}

function describe(option, question) {
  const badges = [...(option.id === question.recommended ? ["recommended"] : []), ...option.flags];
  const description = option.description ? ` - ${option.description}` : "";
  return visible(option.label + badges.map((badge) => ` [${badge}]`).join("") + description);
}

/** The ids that the person chose. Dismissing the prompt chooses the escape. */
async function choose(ui, title, question, signal, selectFirst = false) {
  const heading = visible([title, question.body].filter(Boolean).join("\n\n"));
  const ticks = question.multi || selectFirst;
  let chosen = [];
  for (;;) {
    const box = (id) => (!ticks || id === question.escape ? "" : chosen.includes(id) ? "[x] " : "[ ] ");
    const rows = question.options.map((option, i) => `${i + 1}. ${box(option.id)}${describe(option, question)}`);
    const picked = await ui.select(heading, chosen.length ? [...rows, SUBMIT] : rows, { signal });
    if (picked === SUBMIT && chosen.length) return chosen;
    const id = question.options[rows.indexOf(picked)]?.id ?? question.escape;
    if (!ticks || id === question.escape) return [id];
    chosen = chosen.includes(id) ? chosen.filter((other) => other !== id) : [...(question.multi ? chosen : []), id];
  }
}

async function approve(command, ctx) {
  // Deny comes first, so that an Enter meant for the editor approves nothing.
  const prompt = (question, signal) =>
    choose(ctx.ui, "Approve Pi command?", { ...question, options: question.options.toReversed() }, signal);
  const words = ["guard", "request", `--policy=${settings.policy}`, `--db=${settings.database}`];
  await inbox(words, "--command-file", command, { prompt: ctx.hasUI && prompt, signal: ctx.signal });
}

async function ask(params, signal, ctx) {
  if (!ctx.hasUI && !mirrored) throw new Error("There is nobody to ask: ORCH_MIRROR is off, and Pi has no prompt.");
  const { question: text, context: body, recommend, escape, deadline } = params;
  const given = Object.entries({ prompt: text, body, recommend, escape, deadline }).filter(([, value]) => value);
  const words = ["ask", "--to=human", "--wait", "--timeout=forever", taskDatabase];
  words.push(...given.map(([flag, value]) => `--${flag}=${value}`), ...(params.multi ? ["--multi"] : []));
  const prompt = (question, withdrawn) => choose(ctx.ui, question.prompt, question, withdrawn, params.submit);
  const options = JSON.stringify(params.options);
  const { question, messages } = await inbox(words, "--options-json", options, { prompt: ctx.hasUI && prompt, signal });
  if (question.status !== "answered") throw new Error(`Nobody answered, and the question is ${question.status}.`);
  return { question, messages };
}

function statusSettings() {
  try {
    return JSON.parse(readFileSync(settings.policy, "utf8").trim()).status ?? {};
  } catch {
    return {};
  }
}

export default function (pi) {
  let updates = Promise.resolve(); // in order, and never in the agent's way
  let blocked = false;

  function report(state, summary) {
    const { enabled = true, includeTaskSummary = true } = statusSettings();
    blocked = state === "blocked";
    if (!mirrored || !enabled) return;
    const words = ["presence", `--state=${state}`, taskDatabase];
    const text = (includeTaskSummary && summary) || undefined;
    updates = updates.then(() => inbox(words, "--summary-file", text, { timeout: STATUS_TIMEOUT })).catch(() => {});
  }

  function reportOn(event, state, byDefault) {
    pi.on(event, ({ prompt }) => {
      const stillBlocked = blocked && event === "turn_end";
      if ((statusSettings().hooks?.[event]?.send ?? byDefault) && !stillBlocked) report(state, prompt?.slice(0, 4000));
    });
  }

  function registerAsk(name) {
    pi.registerTool({
      name,
      label: "Ask the user",
      description: "Ask your person to choose among options, and wait. Returns only options that were offered.",
      parameters: QUESTION,
      executionMode: "sequential",
      async execute(_id, params, signal, _onUpdate, ctx) {
        const { question, messages } = await ask(params, signal, ctx).catch((error) => {
          report("blocked");
          throw error;
        });
        const ids = [question.answer].flat();
        const chosen = ids.map((id) => `${id} (${question.options.find((option) => option.id === id).label})`);
        const escaped = ids.includes(question.escape);
        if (escaped || blocked) report(escaped ? "blocked" : "working");
        const lines = [
          `Chosen: ${chosen.join(", ")}`,
          question.note && `Note: ${question.note}`,
          escaped && "That is the escape option: do not go on with this.",
          // `inbox` has marked these as shown, so the agent would not see them again.
          ...messages.filter(({ kind }) => kind !== "answer").map((message) => `Message: ${JSON.stringify(message)}`),
        ];
        return { content: [{ type: "text", text: lines.filter(Boolean).join("\n") }], details: question };
      },
    });
  }

  pi.on("tool_call", async (event, ctx) => {
    if (event.toolName !== "bash") return;
    try {
      await approve(event.input.command, ctx);
    } catch (error) {
      report("blocked");
      return { block: true, reason: `Not run: ${error.message}` };
    }
    if (blocked) report("working");
  });

  registerAsk("orch_ask_user");
  // Pi refuses to start if two extensions load with the same tool, and this name is a popular one.
  pi.on("session_start", () => {
    if (!pi.getAllTools().some((tool) => tool.name === "ask_user")) registerAsk("ask_user");
  });

  reportOn("before_agent_start", "working", true);
  reportOn("turn_end", "working", false);
  reportOn("agent_end", "waiting", true);
  reportOn("session_shutdown", "done", false);
  pi.on("session_shutdown", () => updates);
}
