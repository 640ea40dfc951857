/** The loop guard as a pi extension. It needs no set-up, opens no file and loads no Effect. */
import { hash } from "node:crypto"
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import { ackTool, createGuard, formatStatus, type Input, type Intervention, readSettings } from "@loopx/guard"
import { completes, type GuardReport, guardType, turnType } from "../wiring.ts"
import { once } from "./once.ts"

const textOf = (blocks: unknown, field: "text" | "thinking"): string =>
  (Array.isArray(blocks) ? blocks : [])
    .map((block: unknown): unknown => Reflect.get(Object(block), field))
    .filter((text) => typeof text === "string")
    .join("\n")

/** A tool's answer. An image stands as its digest, so that two screenshots with one caption still differ. */
const outputOf = (blocks: unknown): string => {
  const images = (Array.isArray(blocks) ? blocks : [])
    .map((block: unknown): unknown => Reflect.get(Object(block), "data"))
    .filter((data) => typeof data === "string")
  return [textOf(blocks, "text"), ...images.map((data) => `[image ${hash("sha1", data)}]`)].join("\n")
}

const controls = {
  reset: "The loop guard has forgotten this prompt.",
  suspend: "The loop guard is suspended until your next prompt.",
  resume: "The loop guard is no longer suspended.",
}
const controlNames = ["reset", "suspend", "resume"] as const

const extension = (pi: ExtensionAPI): void => {
  const currentSettings = () => readSettings(process.env, pi.getSettings())
  let guard = createGuard({ offerAck: true })
  let batch = 0
  /** Calls that have started and that `tool_call` has not shown yet. It never shows one that pi finds invalid. */
  const unjudged = new Map<string, Input>()
  /** Set from an abort until pi has come to rest. */
  let aborting: Intervention | undefined

  const tell = (content: string, triggerTurn: boolean): void =>
    pi.sendMessage({ customType: guardType, content, display: true }, { deliverAs: "steer", triggerTurn })

  /** Puts an event before the guard and carries out its verdict, except for a block, whose reason it gives back. */
  const watch = (input: Input, ctx: ExtensionContext): string | undefined => {
    if (aborting) return aborting.reason
    if (input.type !== "delta") {
      const { offByEnv, offBySettings } = currentSettings().settings
      guard.configure({ offByEnv, offBySettings })
    }
    const { intervention, fault } = guard.send(input)
    if (fault !== undefined) ctx.ui.notify(fault, "warning")
    if (intervention === undefined) return undefined
    const { kind, finding, reason, resume } = intervention
    const report: GuardReport = { kind, finding, reason, resumes: resume !== undefined }
    pi.appendEntry(guardType, report)
    pi.events.emit(guardType, report)
    if (kind === "steer") return void tell(reason, true)
    if (kind === "abort") {
      aborting = intervention
      ctx.abort()
    }
    return reason
  }

  pi.on("session_start", (_, ctx) => {
    const { settings, warnings } = currentSettings()
    guard = createGuard({ ...settings, offerAck: true })
    for (const warning of warnings) ctx.ui.notify(warning, "warning")
  })

  pi.on("session_compact", (_, ctx) => void watch({ type: "compaction", at: Date.now() }, ctx))

  pi.on("message_update", ({ assistantMessageEvent: event }, ctx) => {
    if (event.type !== "text_delta" && event.type !== "thinking_delta") return
    watch({ type: "delta", channel: event.type === "text_delta" ? "text" : "thinking", text: event.delta }, ctx)
  })

  pi.on("message_end", ({ message }, ctx) => {
    const at = Date.now()
    if (message.role === "user" || (message.role === "custom" && message.customType === turnType))
      watch({ type: "prompt", text: "", at }, ctx)
    if (message.role !== "assistant") return
    batch += 1
    // A message that was cut off is not held against the model, but the guard has to hear that it is over.
    if (aborting) return void guard.send({ type: "text", text: "", at })
    const blocks = message.stopReason === "aborted" || message.stopReason === "error" ? [] : message.content
    watch({ type: "text", text: textOf(blocks, "text"), thinking: textOf(blocks, "thinking"), at }, ctx)
  })

  pi.on("tool_execution_start", ({ toolCallId: id, toolName: tool, args, parentToolCallId: parent }) => {
    unjudged.set(id, { type: "call", id, tool, args, batch, parent, at: Date.now() })
  })

  pi.on("tool_call", ({ toolCallId: id, toolName: tool, input: args, parentToolCallId: parent }, ctx) => {
    unjudged.delete(id)
    const reason = watch({ type: "call", id, tool, args, batch, parent, at: Date.now() }, ctx)
    return reason === undefined ? undefined : { block: true, reason }
  })

  pi.on("tool_execution_end", ({ toolCallId: id, isError, result }, ctx) => {
    const invalid = unjudged.get(id)
    unjudged.delete(id)
    if (ctx.signal?.aborted) return
    // It is too late to refuse a call that pi has rejected, so the reason follows as a message.
    const refusal = invalid && watch(invalid, ctx)
    if (refusal !== undefined && !aborting) tell(refusal, true)
    const output = outputOf(Reflect.get(Object(result), "content"))
    watch({ type: "result", id, isError, output, at: Date.now() }, ctx)
  })

  // pi replaces an aborted call's reason with its own words, and never delivers a message queued during the abort.
  pi.on("agent_settled", () => {
    const aborted = aborting
    aborting = undefined
    unjudged.clear()
    if (aborted) tell(aborted.resume ?? aborted.reason, aborted.resume !== undefined)
  })

  pi.registerTool({
    name: ackTool,
    label: "Acknowledge a loop",
    description:
      "Tells the loop guard that the call it has just blocked was repeated on purpose, so that you may send it again.",
    promptSnippet: "Overrule the loop guard's latest block of a deliberate repeat",
    promptGuidelines: [
      `Call ${ackTool} only after a block whose message offers it, and only if the repeat is deliberate.`,
      `${ackTool} works twice per tool, and never for a failing call: fix the failure instead.`,
    ],
    parameters: {
      type: "object",
      properties: { why: { type: "string", description: "Why the call has to be repeated" } },
      required: ["why"],
    },
    execute: async (_, input) => {
      const { ack } = guard.send({ type: "ack", why: String(Reflect.get(Object(input), "why")) })
      const { text, ...details } = ack ?? { acknowledged: false, text: "Not acknowledged." }
      return { content: [{ type: "text", text }], details }
    },
  })

  pi.registerCommand("loopcheck", {
    description: "Show the loop guard's state, or reset, suspend or resume it",
    getArgumentCompletions: (prefix) =>
      controlNames.filter((name) => completes(name, prefix)).map((name) => ({ value: name, label: name })),
    handler: async (args, ctx) => {
      const type = controlNames.find((name) => name === args.trim().toLowerCase())
      const { offByEnv, offBySettings } = currentSettings().settings
      guard.configure({ offByEnv, offBySettings })
      if (type !== undefined) guard.send({ type })
      ctx.ui.notify(type === undefined ? formatStatus(guard.status()) : controls[type], "info")
    },
  })
}

export default once(guardType, extension)
