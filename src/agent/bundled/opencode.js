// Written by mission. It passes OpenCode's events to `mission hook`, in the shape of Claude Code's hooks.
import { spawn } from "node:child_process";

const PROGRAM = "{mission|json}";
const ARGS = ["hook"];
// A shorter wait before a retry is just part of the turn.
const LONG_WAIT_MS = 10_000;

// `output` resolves to the hook's JSON, or to nothing: a hook that fails must not disturb the agent.
function start(payload, directory) {
  const child = spawn(PROGRAM, ARGS, { cwd: directory, stdio: ["pipe", "pipe", "ignore"] });
  const output = new Promise((resolve) => {
    let text = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (text += chunk));
    child.on("error", () => resolve(undefined));
    child.on("close", () => resolve(text));
  })
    .then((text) => JSON.parse(text).hookSpecificOutput)
    .catch(() => undefined);
  child.stdin.on("error", () => {});
  child.stdin.end(JSON.stringify({ cwd: directory, agent: "opencode", ...payload }));
  return { child, output };
}

export const Mission = async ({ client, directory }) => {
  const subagents = new Set();
  const waiting = new Map();
  let queue = Promise.resolve();
  const totals = new Map();
  let busy = false;
  let limited = false;
  let model;
  let said = "";
  let context = "";

  // Hooks run one after another, so that the daemon hears them in order.
  const tell = (name, session, more) => {
    const payload = { hook_event_name: name, session_id: session, model, ...more };
    return (queue = queue.then(() => start(payload, directory).output));
  };

  const end = (name, session, message, error) => {
    if (busy) tell(name, session, { last_assistant_message: message, error });
    busy = false;
    limited = false;
  };

  // Each sub-agent is a session with totals of its own.
  const count = ({ id, parentID, tokens, cost }) => {
    if (!tokens) return;
    const usage = {
      input_tokens: tokens.input,
      output_tokens: tokens.output + (tokens.reasoning ?? 0),
      cache_read_tokens: tokens.cache?.read,
      cache_write_tokens: tokens.cache?.write,
      // It is 0 for a model whose price OpenCode does not know.
      cost: cost || undefined,
    };
    if (totals.get(id) === JSON.stringify(usage)) return;
    totals.set(id, JSON.stringify(usage));
    tell("Usage", parentID ?? id, { usage, agent_id: parentID && id });
  };

  // This hook waits for a decision, so it joins the queue without holding it up. It resolves to nothing
  // if the dialog was answered in the pane.
  const ask = async (id, request) => {
    waiting.set(id, undefined);
    await queue;
    if (!waiting.has(id)) return undefined;
    const hook = start({ hook_event_name: "PermissionRequest", ...request }, directory);
    waiting.set(id, hook.child);
    const decision = (await hook.output)?.decision;
    return waiting.delete(id) ? decision : undefined;
  };

  // The client that plugins get has no methods for these two routes.
  const reply = (route, id, body) => client._client.post({ url: `/${route}/{id}/reply`, path: { id }, body });

  const askPermission = async ({ id, permission, patterns, always, metadata }) => {
    const rules = (always ?? []).map((pattern) => ({ toolName: permission, ruleContent: pattern }));
    const decision = await ask(id, {
      tool_name: permission,
      tool_input: { command: metadata?.command ?? patterns?.join(" "), diff: metadata?.diff },
      permission_suggestions: rules.length ? [{ type: "addRules", behavior: "allow", rules }] : [],
    });
    if (decision?.behavior === "allow") {
      await reply("permission", id, { reply: decision.updatedPermissions ? "always" : "once" });
    } else if (decision?.behavior === "deny") {
      // With a message the turn goes on, and without one it ends.
      await reply("permission", id, { reply: "reject", message: decision.hasReason ? decision.message : undefined });
    }
  };

  const askQuestions = async ({ id, questions }) => {
    const asked = questions.map((question) => ({ ...question, multiSelect: question.multiple }));
    const decision = await ask(id, { tool_name: "AskUserQuestion", tool_input: { questions: asked } });
    if (decision?.replies) await reply("question", id, { answers: decision.replies });
  };

  const closeDialog = ({ requestID }) => {
    waiting.get(requestID)?.kill();
    waiting.delete(requestID);
    tell("Busy");
  };

  const onDialog = {
    "permission.asked": (request) => void askPermission(request).catch(() => {}),
    "permission.replied": closeDialog,
    "question.asked": (request) => void askQuestions(request).catch(() => {}),
    "question.replied": closeDialog,
    "question.rejected": closeDialog,
  };

  const onTurn = {
    "session.status": ({ sessionID, status }) => {
      if (status.type === "retry" && status.next - Date.now() > LONG_WAIT_MS && !/overload/i.test(status.message)) {
        limited = true;
        tell("Limit", sessionID, { message: status.message, resets_at: status.next / 1000 });
      } else if (status.type === "busy" && (limited || !busy)) {
        busy = true;
        limited = false;
        tell("Busy", sessionID);
      }
    },
    "session.idle": ({ sessionID }) => end("Stop", sessionID, said),
    "session.error": ({ sessionID, error }) => {
      if (error?.name === "MessageAbortedError") end("Interrupt", sessionID, said);
      // OpenCode compacts the session and goes on.
      else if (error?.name !== "ContextOverflowError") {
        end("StopFailure", sessionID, error?.data?.message, `${error?.name} ${error?.data?.statusCode ?? ""}`);
      }
    },
    "session.compacted": async ({ sessionID }) => {
      context = (await tell("SessionStart", sessionID, { source: "compact" }))?.additionalContext ?? "";
    },
  };

  let started;
  return {
    event: async ({ event: { type, properties } }) => {
      if (properties?.info?.parentID && type.startsWith("session.")) subagents.add(properties.info.id);
      if (type === "session.updated") count(properties.info);
      onDialog[type]?.(properties);
      if (!subagents.has(properties?.sessionID)) onTurn[type]?.(properties);
    },
    "chat.message": async (input, output) => {
      if (subagents.has(input.sessionID)) return;
      const chosen = input.model ?? output.message.model;
      model = chosen && chosen.providerID + "/" + chosen.modelID;
      said = "";
      if (started !== input.sessionID) {
        started = input.sessionID;
        context = (await tell("SessionStart", started, { source: "startup" }))?.additionalContext ?? "";
      }
      busy = true;
      context = (await tell("UserPromptSubmit", started))?.additionalContext ?? context;
    },
    "experimental.text.complete": async (input, output) => {
      if (!subagents.has(input.sessionID)) said = output.text;
    },
    "experimental.chat.system.transform": async (input, output) => {
      if (context && !subagents.has(input.sessionID)) output.system.push(context);
    },
  };
};
