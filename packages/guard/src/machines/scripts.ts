/** M6: the calls that a script makes, in a window of their own. The state is that of the script last heard from. */
import { Machine } from "@loopx/core"
import { append } from "../facts/lists.ts"
import { nearCalls } from "../facts/similarity.ts"
import type { Waiting } from "../facts/waiting.ts"
import type { ScriptDecision, ScriptInput } from "./schemas.ts"

/** A call that a script made. */
export interface NestedCall {
  readonly id: string
  readonly sig: number
  readonly tokens: ReadonlyArray<number>
  readonly at: number
  readonly waiting: Waiting
  /** Null until the result arrives. */
  readonly digest: number | null
  readonly epoch: number
}

export interface Script {
  readonly parent: string
  readonly calls: ReadonlyArray<NestedCall>
  readonly failed: ReadonlyArray<number>
  readonly epoch: number
  readonly waited: number
}

export interface Scripts {
  readonly live: ReadonlyArray<Script>
  /** Signatures blocked in this prompt, in any script. */
  readonly blocked: ReadonlyArray<number>
  /** The blocked call that the model has yet to be told about. */
  readonly owed: string | null
}

export type ScriptTypes = Machine.TypesFrom<
  "NONE" | "LIVE" | "DONE" | "GONE",
  Scripts,
  typeof ScriptInput.Type,
  typeof ScriptDecision.Type,
  never
>
type On<Tag> = Machine.Situation<ScriptTypes, Extract<ScriptTypes["input"], { readonly _tag: Tag }>>

export const scriptLimits = { argumentChars: 4096, calls: 100, scripts: 8, blocked: 256 }
const none: Scripts = { live: [], blocked: [], owed: null }

const scriptOf = ({ memory, input }: On<"Call" | "Finish">): Script | undefined =>
  memory.live.find(({ parent }) => parent === input.parent)

/** The call in flight with this id, in any live script. */
export const nestedCall = ({ live }: Scripts, id: string): NestedCall | undefined => {
  for (const { calls } of live) {
    const found = calls.findLast((call) => call.id === id && call.digest === null)
    if (found) return found
  }
  return undefined
}

const isRepeat = (situation: On<"Call">): boolean => {
  const script = scriptOf(situation)
  const { sig, tokens, byResult } = situation.input
  if (script === undefined) return false
  if (!byResult)
    return (
      script.failed.includes(sig) || script.calls.some((call) => call.sig === sig || nearCalls(call.tokens, tokens))
    )
  const runs = script.calls.filter((call) => call.sig === sig && call.digest !== null && call.epoch === script.epoch)
  return runs.length >= 2 && runs.at(-1)?.digest === runs.at(-2)?.digest
}

const record = (situation: On<"Call">): Scripts => {
  const { memory, input } = situation
  const known = scriptOf(situation)
  const script = known ?? { parent: input.parent, calls: [], failed: [], epoch: 0, waited: 0 }
  const call = { id: input.id, sig: input.sig, tokens: input.tokens, at: input.at, waiting: input.waiting }
  const grown = { ...script, calls: append(script.calls, { ...call, digest: null, epoch: 0 }, scriptLimits.calls) }
  const live = known
    ? memory.live.map((other) => (other === known ? grown : other))
    : append(memory.live, grown, scriptLimits.scripts)
  return { ...memory, live }
}

const settle = ({ memory, input: { id, digest, error, waitShare } }: On<"Result">): Scripts => {
  const call = nestedCall(memory, id)
  const settled = (script: Script): Script => {
    if (call === undefined || !script.calls.includes(call)) return script
    const fresh = !script.calls.some((other) => other.sig === call.sig && other.digest === digest)
    const waited = fresh ? 0 : script.waited + waitShare
    const epoch = script.epoch + (fresh || (waitShare > 0 && waited <= 1) ? 1 : 0)
    return {
      parent: script.parent,
      calls: script.calls.map((other) => (other === call ? { ...call, digest, epoch } : other)),
      failed: error ? append(script.failed, call.sig, scriptLimits.calls) : script.failed,
      epoch,
      waited,
    }
  }
  return { ...memory, live: memory.live.map(settled) }
}

export const scriptWindows = Machine.runnable<ScriptTypes>({
  name: "script-windows",
  summary: "Watches the tool calls that a script makes, apart from the model's own.",
  states: {
    NONE: "No script has made a call.",
    LIVE: "The script has a window.",
    DONE: "The script ended and its window was dropped.",
    GONE: "A script lost its window to the limit on live scripts, or to a new prompt.",
  },
  initial: { state: "NONE", memory: none },
  rules: (rule) => [
    rule("blocked-before", {
      on: "Call",
      when: (situation) => situation.memory.blocked.includes(situation.input.sig) && isRepeat(situation),
      to: "LIVE",
      decision: "abort",
      because: "This call has been blocked in a script before.",
    }),
    rule("repeated", {
      on: "Call",
      when: isRepeat,
      to: "LIVE",
      decision: "block",
      because: "The script repeats a call.",
      update: ({ memory, input }) => ({
        live: memory.live,
        blocked: append(memory.blocked, input.sig, scriptLimits.blocked),
        owed: input.excerpt,
      }),
    }),
    rule("crowded-out", {
      on: "Call",
      when: (situation) => situation.memory.live.length >= scriptLimits.scripts && !scriptOf(situation),
      to: "GONE",
      decision: "allow",
      because: "The oldest script gives up its window to the new one.",
      update: record,
    }),
    rule("called", { on: "Call", to: "LIVE", decision: "allow", because: "The call is no repeat.", update: record }),
    rule("answered", { on: "Result", decision: "record", because: "The result joins its call.", update: settle }),
    rule("finished", {
      on: "Finish",
      when: (situation) => scriptOf(situation) !== undefined,
      to: "DONE",
      decision: "forget",
      because: "A window ends with its script. What was blocked stays known.",
      update: ({ memory, input }) => ({ ...memory, live: memory.live.filter(({ parent }) => parent !== input.parent) }),
    }),
    rule("tell-the-model", {
      on: "Message",
      when: ({ memory }) => memory.owed !== null,
      decision: "steer",
      because: "The model may never have seen the block.",
      update: ({ memory }) => ({ ...memory, owed: null }),
    }),
    rule("new-prompt", {
      from: ["LIVE", "DONE", "GONE"],
      on: "Reset",
      to: "GONE",
      decision: "forget",
      because: "Scripts belong to one prompt.",
      update: () => none,
    }),
  ],
  otherwise: { decision: "allow", because: "No script is concerned." },
  invariants: [
    {
      name: "Scripts and their windows are bounded",
      holds: ({ memory: { live } }) =>
        live.length <= scriptLimits.scripts && live.every(({ calls }) => calls.length <= scriptLimits.calls),
    },
    {
      name: "A script's end drops its window and keeps its blocks",
      holds: ({ memory, interpretation: { input } }, before) =>
        input._tag !== "Finish" ||
        (memory.blocked === before.memory.blocked && memory.live.every(({ parent }) => parent !== input.parent)),
    },
  ],
})
