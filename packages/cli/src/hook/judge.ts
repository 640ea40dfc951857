/** Puts what a hook was told before the guard, and says what the host should do about it. */
import { ackTool, type Input, type Settings, step } from "@loopx/guard"
import { exitedWithError, unreportedFailure } from "./codexTranscript.ts"
import { asText, type Outcome, type Payload, textField, type ToolUse } from "./payload.ts"
import { hashText, type KnownCall, type Session } from "./store.ts"
import { geminiContextSize } from "./transcript.ts"
import type { HookHost, Report } from "./wiring.ts"

export interface Ruling {
  /** Refuse the call, and tell the model this. */
  deny?: string | undefined
  /** End the turn. */
  stop?: string
  /** For the model, beside the result. */
  readonly context: Array<string>
  /** For the user. */
  readonly notices: Array<string>
  readonly reports: Array<Report>
}

export interface Circumstances {
  readonly host: HookHost
  readonly settings: Settings
  readonly now: number
  /** `loopx run` is about to end a turn that the guard has given up on. */
  readonly driven: boolean
}

const remembered = 128
const twinMillis = 10_000

const ackByShell = ` Where you have no ${ackTool} tool, run the shell command \`${ackTool} YOUR REASON\`.`

export const judge = (session: Session, payload: Payload, { host, settings, now, driven }: Circumstances): Ruling => {
  const { happening, transcript, timestamp } = payload
  const ruling: Ruling = { context: [], notices: [], reports: [] }

  const send = (input: Input) => {
    const { state, intervention, ack, fault } = step(session.guard, input, settings)
    session.guard = state
    if (fault !== undefined) ruling.notices.push(fault)
    if (intervention === undefined) return { ack }
    // A hook cannot start a turn again, so an abort that would be resumed is one more steer.
    const kind = intervention.resume === undefined ? intervention.kind : "steer"
    const { finding, reason } = intervention
    ruling.reports.push({ type: "intervention", kind, finding, reason })
    if (kind === "abort") session.stop = reason
    return { kind, reason: reason.includes(`call ${ackTool}`) ? reason + ackByShell : reason }
  }

  const tell = (input: Input): void => {
    const { reason } = send(input)
    if (reason !== undefined) ruling.context.push(reason)
  }

  const hashOf = ({ tool, args }: ToolUse): string => hashText(tool + asText(args))

  const running = (): ReadonlyArray<KnownCall> => session.calls.filter(({ status }) => status === "running")

  const settle = (id: string | undefined, outcome: Outcome): void => {
    const call = running().findLast((other) => other.id === id)
    if (call === undefined) return
    session.calls = session.calls.map((other) => (other === call ? { ...call, status: "settled" } : other))
    tell({ type: "result", id: call.id, ...outcome, at: now })
  }

  /** Why the call may not run, if it may not. */
  const refusalOf = (id: string, { tool, args }: ToolUse): string | undefined => {
    if (session.stop !== "") return session.stop
    if (tool.endsWith(ackTool)) {
      session.ack = send({ type: "ack", why: textField(args, "why") ?? "" }).ack
      return undefined
    }
    const [program, ...why] = (textField(args, "command") ?? "").trim().split(" ", 100)
    // No such program exists: the refusal carries the answer.
    if (program === ackTool) return send({ type: "ack", why: why.join(" ") }).ack?.text
    const { kind, reason } = send({ type: "call", id, tool, args, at: now })
    if (reason === undefined) return undefined
    if (kind === "steer") return void ruling.context.push(reason)
    send({ type: "result", id, isError: true, output: reason, at: now })
    return reason
  }

  const onCall = (use: ToolUse): string | undefined => {
    for (const call of host === "codex" ? running().slice(-4) : []) {
      const failure = unreportedFailure(transcript, call)
      if (failure !== undefined) settle(call.id, failure)
    }
    const hash = hashOf(use)
    const id = use.id ?? `${hash} ${timestamp ?? `${now} ${process.pid}`}`
    // A hook that is installed twice, for the project and for the user, hears of each call twice.
    const twin = session.calls.findLast((call) => call.id === id && call.hash === hash && now - call.at < twinMillis)
    if (twin?.status === "running") return undefined
    if (twin?.status === "denied") return "The loop guard has refused this call."
    const context = host === "gemini" ? geminiContextSize(transcript) : undefined
    if ((context ?? Infinity) < 0.75 * (session.calls.at(-1)?.context ?? 0)) send({ type: "compaction", at: now })
    const refusal = refusalOf(id, use)
    const status = refusal === undefined ? "running" : "denied"
    session.calls = [...session.calls.slice(1 - remembered), { id, hash, at: now, tool: use.tool, context, status }]
    return refusal
  }

  switch (happening.type) {
    case "prompt":
      send({ type: "prompt", text: "", at: now })
      session.calls = []
      session.stop = ""
      session.ack = undefined
      break
    case "compaction":
      send({ type: "compaction", at: now })
      break
    case "call":
      ruling.deny = onCall(happening.use)
      break
    case "result": {
      const { use, outcome } = happening
      const wanted = use.id === undefined ? hashOf(use) : undefined
      const id = use.id ?? running().findLast((call) => call.hash === wanted)?.id ?? ""
      settle(id, host === "codex" && exitedWithError(transcript, id) ? { ...outcome, isError: true } : outcome)
      break
    }
    case "batch":
      // What no other hook has settled has failed: it was malformed, or the host's permissions refused it.
      for (const { use, outcome } of happening.results) {
        const unseen = !session.calls.some(({ id }) => id === use.id) && outcome.output.includes("<tool_use_error>")
        const refusal = unseen ? onCall(use) : undefined
        if (refusal !== undefined) ruling.context.push(refusal)
        settle(use.id, outcome)
      }
      break
    default:
  }

  session.cwd = payload.cwd
  // Claude Code ignores a stop after a failed call, so that one waits for the end of the batch.
  if (session.stop !== "" && payload.event !== "PostToolUseFailure" && happening.type !== "compaction") {
    ruling.stop = session.stop
    if (!driven) session.stop = ""
  }
  return ruling
}
