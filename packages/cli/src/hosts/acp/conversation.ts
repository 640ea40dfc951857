/** Turns what an agent sends in one turn into events, puts them before the guard, and says when to cut in. */
import type * as Acp from "@agentclientprotocol/sdk/unstable"
import { type EndEvent, type HostEvent, ProcessHost, type Trace } from "@loopx/core"
import { createGuard, type Settings } from "@loopx/guard"
import { makeMeter, plus, type Totals } from "../Meter.ts"
import type { Agent, Records } from "./agent.ts"
import { callOf, hasArguments, resultOf, updated, writesOutside } from "./calls.ts"

/** The protocol's refusal carries no reason, so the prompt is cancelled, and either followed by these words or the last. */
export type Interruption = { readonly say: string } | EndEvent

export interface Setup {
  readonly agent: Agent
  readonly cwd: string
  readonly fullAccess: boolean
  readonly settings: Partial<Settings>
  readonly emit: (events: ReadonlyArray<HostEvent>) => void
  readonly onInterruption: () => void
}

export interface Conversation {
  readonly onUpdate: (update: Acp.SessionUpdate) => void
  readonly onPermission: (request: Acp.RequestPermissionRequest) => Acp.RequestPermissionResponse
  /** A line of the agent's standard error. */
  readonly onLog: (text: string) => void
  /** Call it now and then, and once the agent has ended. */
  readonly onTick: (now: number) => void
  /** A prompt is over. Gives what has cut into it, if anything has. */
  readonly onAnswer: (usage: unknown) => Interruption | undefined
  readonly interrupt: (interruption: Interruption) => void
  /** The agent is about to end the prompt without being asked. */
  readonly isEnding: () => boolean
  readonly useRecords: (records: Records) => void
}

/** Agents retry a failing provider for minutes. Once a session holds work, that is worth a longer wait. */
const retryMillis = { atFirst: 15_000, later: 180_000 }

const outside = "That file is outside the workspace, where you may not write. Carry on without it."

export const converse = ({ agent, cwd, fullAccess, settings, emit, onInterruption }: Setup): Conversation => {
  const guard = createGuard(settings)
  const amounts = ProcessHost.amounts()
  const meter = makeMeter(amounts)
  const calls = new Map<string, Acp.ToolCallUpdate>()
  const announced = new Set<string>()
  const settled = new Set<string>()
  let finished: Array<Acp.ToolCallUpdate> = []
  let message = { text: "", thinking: "" }
  let answered: Totals = {}
  let records: Records | undefined
  let interruption: Interruption | undefined
  let retrying: { readonly words: string; since?: number | undefined } | undefined
  let hasWork = false
  let refused = false

  const count = (totals: Totals): void => emit(meter(totals))

  const interrupt = (next: Interruption): void => {
    if (interruption === undefined || ("say" in interruption && !("say" in next))) interruption = next
    onInterruption()
  }

  /** Gives the guard's reason if it refuses the event. */
  const tell = (event: Trace.Event): string | undefined => {
    emit([event])
    // What a cancelled prompt still sends is not the model's choice.
    if (interruption !== undefined) return undefined
    const { intervention, fault } = guard.send({ ...event, at: Date.now() })
    if (fault !== undefined) emit([{ type: "log", level: "warning", text: fault }])
    if (intervention === undefined) return undefined
    const { kind, finding, reason, resume } = intervention
    emit([{ type: "intervention", kind, finding, reason }])
    if (kind === "steer") return undefined
    interrupt(
      kind === "abort" && resume === undefined
        ? { type: "end", outcome: "looped", detail: finding }
        : { say: resume ?? reason },
    )
    return reason
  }

  const refuse = (id: string, output: string): void => {
    const result = { type: "result", id, isError: true, output } as const
    settled.add(id)
    guard.send(result)
    emit([result])
  }

  /** Results wait for the next event, because an agent writes its records after it has told of the call's end. */
  const tellResults = (): void => {
    const due = finished
    finished = []
    for (const call of due) {
      tell({ type: "result", id: call.toolCallId, ...(records?.result?.(call.toolCallId) ?? resultOf(call, cwd)) })
    }
  }

  const endMessage = (): void => {
    const { text, thinking } = message
    message = { text: "", thinking: "" }
    if (text || thinking) tell({ type: "text", text, ...(thinking && { thinking }) })
  }

  const announce = (call: Acp.ToolCallUpdate): void => {
    const id = call.toolCallId
    if (announced.has(id)) return
    announced.add(id)
    hasWork = true
    endMessage()
    const refusal = tell({ type: "call", id, ...(records?.call?.(id) ?? callOf(call, cwd)) })
    if (refusal !== undefined) refuse(id, refusal)
  }

  const onCall = (update: Acp.ToolCallUpdate): void => {
    const id = update.toolCallId
    if (settled.has(id)) return
    const call = updated(calls.get(id), update)
    calls.set(id, call)
    // While it is pending, its arguments may be incomplete.
    if ((call.status ?? "pending") !== "pending") announce(call)
    if (settled.has(id) || (call.status !== "completed" && call.status !== "failed")) return
    calls.delete(id)
    settled.add(id)
    finished.push(call)
  }

  const noticesRetry = (text: string): boolean => {
    const words = agent.retrying?.exec(text)?.[1]
    if (words !== undefined) retrying = { words, since: retrying?.since }
    return words !== undefined
  }

  const onWords = (channel: Trace.Delta["channel"], content: Acp.ContentBlock): void => {
    if (content.type !== "text") return
    if (channel === "thinking" && noticesRetry(content.text)) return emit([{ type: "log", text: content.text }])
    retrying = undefined
    message[channel] += content.text
    tell({ type: "delta", channel, text: content.text })
  }

  return {
    interrupt,
    isEnding: () => refused && agent.endsOnRefusal === true,
    useRecords: (given) => void (records = given),
    onLog: noticesRetry,
    onUpdate: (update) => {
      tellResults()
      switch (update.sessionUpdate) {
        case "agent_message_chunk":
          return onWords("text", update.content)
        case "agent_thought_chunk":
          return onWords("thinking", update.content)
        case "tool_call":
          // Some agents use an id again.
          if (settled.delete(update.toolCallId)) announced.delete(update.toolCallId)
          retrying = undefined
          return onCall(update)
        case "tool_call_update":
          return onCall(update)
        case "compaction_update":
          return void (update.status === "completed" && tell({ type: "compaction" }))
        case "usage_update":
          // `used` is the size of the context, and no spend.
          return update.cost?.currency === "USD" ? count({ cost: amounts.read(update.cost, "amount") }) : undefined
        default:
      }
    },
    onPermission: ({ toolCall, options }) => {
      tellResults()
      // An interruption takes effect at once, and has to know that this request will be refused.
      refused = true
      const id = toolCall.toolCallId
      const known = calls.get(id)
      const call = updated(known, { ...toolCall, kind: known?.kind ?? toolCall.kind ?? null })
      if (!announced.has(id)) calls.set(id, call)
      if (toolCall.rawInput === undefined || hasArguments(toolCall)) announce(call)
      if (!fullAccess && interruption === undefined && [call, known ?? call].some((one) => writesOutside(one, cwd))) {
        refuse(id, outside)
        interrupt({ say: outside })
      }
      refused = interruption !== undefined
      // `allow_always` could outlast the session.
      const optionId = options.find(({ kind }) => kind === (interruption ? "reject_once" : "allow_once"))?.optionId
      return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } }
    },
    onTick: (now) => {
      tellResults()
      if (records !== undefined) count(records.usage(amounts))
      if (retrying === undefined) return
      retrying.since ??= now
      if (now - retrying.since < (hasWork ? retryMillis.later : retryMillis.atFirst)) return
      const failure = ProcessHost.modelFailure(retrying.words)
      interrupt(failure.cause ? failure : ProcessHost.modelFailure(retrying.words, { cause: "outage" }))
    },
    onAnswer: (usage) => {
      tellResults()
      endMessage()
      for (const id of announced) if (!settled.has(id)) refuse(id, "The call was cancelled.")
      const read = (name: string): number => amounts.read(usage, name)
      const [fresh, cached] = [read("inputTokens"), read("cachedReadTokens")]
      const output = read("outputTokens") + read("thoughtTokens")
      const withCache = fresh + cached + read("cachedWriteTokens")
      // Agents differ on whether `inputTokens` holds the cached ones. The total shows which.
      answered = plus(answered, {
        input: withCache + output > read("totalTokens") && fresh >= cached ? fresh : withCache,
        cached,
        output,
      })
      count(answered)
      const cut = interruption
      refused = false
      if (cut !== undefined && "say" in cut) interruption = undefined
      return cut
    },
  }
}
