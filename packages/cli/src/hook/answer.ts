/** One run of the hook, from the host's payload to the JSON that the host is to read. */
import { type AckReply, readSettings, step } from "@loopx/guard"
import { appendFileSync } from "node:fs"
import { join, sep } from "node:path"
import { judge, type Ruling } from "./judge.ts"
import { type Payload, readPayload } from "./payload.ts"
import * as Store from "./store.ts"
import { type HookHost, type Report, reportFile, turnFolderVariable } from "./wiring.ts"

const render = (host: HookHost, { event }: Payload, { deny, stop, context, notices }: Ruling): object => {
  const additionalContext = context.join("\n") || undefined
  const hostDenies = deny !== undefined && host !== "gemini"
  const permission = hostDenies ? { permissionDecision: "deny", permissionDecisionReason: deny } : undefined
  // Codex cannot be stopped by a hook, and drops a denial that comes with a request to stop.
  const stops = stop !== undefined && host !== "codex"
  return {
    ...(deny !== undefined && host === "gemini" && { decision: "deny", reason: deny }),
    ...((permission || additionalContext) && {
      hookSpecificOutput: { hookEventName: event, ...permission, additionalContext },
    }),
    ...(stops && { continue: false, stopReason: stop }),
    systemMessage: [...notices, ...(stop !== undefined && !stops ? [stop] : [])].join("\n") || undefined,
  }
}

/** Empty when the host is to carry on. It throws when the state cannot be kept. */
export const answer = (host: HookHost, input: string): string => {
  const payload = readPayload(host, input)
  if (payload === undefined) return ""
  const { type } = payload.happening
  const folder = Store.sessionFolder(host, payload.session)
  const file = Store.stateFile(folder, payload.agent)
  if (type === "sessionEnd" || type === "subagentEnd") {
    Store.remove(type === "sessionEnd" ? folder : file)
    return ""
  }

  const turnFolder = process.env[turnFolderVariable]
  const { settings, warnings } = readSettings(process.env)
  const circumstances = {
    host,
    settings: { ...settings, offerAck: true },
    now: Date.now(),
    driven: Boolean(turnFolder),
  }
  const ruling = Store.update(file, (session) => judge(session, payload, circumstances))
  if (type === "prompt") {
    Store.sweep()
    ruling.notices.push(...warnings)
    ruling.reports.push({ type: "transcript", path: payload.transcript ?? "" })
  }
  if (turnFolder && ruling.reports.length > 0) {
    appendFileSync(
      join(turnFolder, reportFile),
      ruling.reports.map((report: Report) => `${JSON.stringify(report)}\n`).join(""),
    )
  }
  const json = JSON.stringify(render(host, payload, ruling))
  return json === "{}" ? "" : `${json}\n`
}

/**
 * Answers the `loop_ack` tool of `loopx mcp`, for the agent that works in `cwd`.
 *
 * An MCP server is not told which session calls it. The hook is, and sees the tool's call first, so it has normally
 * acknowledged already and left its answer here. Otherwise the agent that was active last is taken to be the caller.
 */
export const acknowledgeLoop = (why: string, cwd: string = process.cwd()): AckReply => {
  const nested = (a: string, b: string): boolean => a !== "" && `${b}${sep}`.startsWith(`${a}${sep}`)
  const here = Store.stateFiles()
    .map((file) => ({ file, session: Store.read(file) }))
    .filter(({ session }) => nested(session.cwd, cwd) || nested(cwd, session.cwd))
  const caller = here.find(({ session }) => session.ack !== undefined) ?? here[0]
  const unguarded = { acknowledged: false, text: "Not acknowledged. No call has been blocked in this folder." }
  if (caller === undefined) return unguarded
  return Store.update(caller.file, (session) => {
    const left = session.ack
    session.ack = undefined
    if (left !== undefined) return left
    const { state, ack = unguarded } = step(session.guard, { type: "ack", why }, readSettings(process.env).settings)
    session.guard = state
    return ack
  })
}
