// An opencode plugin that passes each step of the agent to `cowl hook`, as an event of Claude Code's, and gives the
// model what that answers. opencode's profile links it into the jail's folder of plugins.
import { spawn } from "node:child_process"

const QUESTIONS = {
  "permission.asked": "PermissionRequest",
  "question.asked": "PermissionRequest",
  "permission.replied": "PermissionReplied",
  "question.replied": "PermissionReplied",
  "question.rejected": "PermissionReplied",
}

// Resolves to the text for the model, or to "". No failure of cowl's may stop the agent.
function runHook(event) {
  return new Promise((resolve) => {
    const child = spawn("/run/cowl/bin/cowl", ["hook"], { stdio: ["pipe", "pipe", "ignore"] })
    let answer = ""
    child.stdout.on("data", (bytes) => (answer += bytes))
    child.on("error", () => resolve(""))
    child.on("close", (status) => resolve(!status && answer ? JSON.parse(answer).hookSpecificOutput.additionalContext : ""))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })
}

export const Cowl = async ({ directory }) => {
  const subagents = new Set()
  // opencode does not wait for the handlers of its events, so they are put in order here.
  let latest = Promise.resolve()
  const tell = (name, session, fields) => {
    const agent_id = subagents.has(session) ? session : undefined
    return (latest = latest.then(() => runHook({ hook_event_name: name, cwd: directory, agent_id, ...fields })))
  }
  const call = (input, args) => ({ tool_name: input.tool, tool_use_id: input.callID, tool_input: args })
  const briefing = await tell("SessionStart")

  return {
    "experimental.chat.system.transform": async (input, output) => {
      if (briefing) output.system.push(briefing)
    },
    "chat.message": async (input, output) => {
      const typed = output.parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const text = await tell("UserPromptSubmit", input.sessionID, { prompt, prompt_id: output.message.id })
      const id = `${output.parts.at(-1)?.id ?? "prt_"}cowl`
      const owner = { sessionID: input.sessionID, messageID: output.message.id }
      if (text) output.parts.push({ id, ...owner, type: "text", text, synthetic: true })
    },
    "tool.execute.before": async (input, output) => {
      await tell("PreToolUse", input.sessionID, call(input, output.args))
    },
    "tool.execute.after": async (input, output) => {
      const text = await tell("PostToolUse", input.sessionID, call(input, input.args))
      // The result of an MCP tool is a list.
      if (text && Array.isArray(output.content)) output.content.push({ type: "text", text })
      else if (text) output.output += `\n\n${text}`
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id)
      if (type === "session.idle") await tell("Stop", properties.sessionID)
      if (type in QUESTIONS) await tell(QUESTIONS[type], properties.sessionID)
    },
    dispose: () => latest,
  }
}
