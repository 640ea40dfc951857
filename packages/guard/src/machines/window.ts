/** M1: what the guard remembers of the current prompt. */
import { Machine } from "@loopx/core"
import { append } from "../facts/lists.ts"
import type { CallEntry, ResultEntry, TextEntry, WindowDecision, WindowInput } from "./schemas.ts"

export interface Windows {
  readonly calls: ReadonlyArray<CallEntry>
  readonly results: ReadonlyArray<ResultEntry>
  readonly texts: ReadonlyArray<TextEntry>
}

export type WindowTypes = Machine.TypesFrom<
  "EMPTY" | "ACCUMULATING" | "FULL",
  Windows,
  typeof WindowInput.Type,
  typeof WindowDecision.Type,
  never
>
type Addition = Extract<WindowTypes["input"], { readonly size: number }>
type Removal = Exclude<WindowTypes["input"], Addition | { readonly _tag: "Reset" }>

const empty: Windows = { calls: [], results: [], texts: [] }

const add = ({ memory, input }: Machine.Situation<WindowTypes, Addition>): Windows => ({
  calls: input._tag === "Call" ? append(memory.calls, input.entry, input.size) : memory.calls,
  results: input._tag === "Result" ? append(memory.results, input.entry, input.size) : memory.results,
  texts: input._tag === "Text" ? append(memory.texts, input.entry, input.size) : memory.texts,
})

const remove = ({ memory, input }: Machine.Situation<WindowTypes, Removal>): Windows => {
  if (input._tag === "Expire") {
    const recent = ({ at }: { readonly at: number }): boolean => at === 0 || at >= input.before
    return {
      calls: memory.calls.filter(recent),
      results: memory.results.filter(recent),
      texts: memory.texts.filter(recent),
    }
  }
  const other = ({ tool }: { readonly tool: string }): boolean => tool !== input.tool
  return input._tag === "ForgetTool"
    ? { ...memory, calls: memory.calls.filter(other), results: memory.results.filter(other) }
    : { ...memory, results: memory.results.filter((result) => other(result) || !result.error) }
}

const target = (memory: Windows, { _tag }: Addition): ReadonlyArray<unknown> =>
  _tag === "Call" ? memory.calls : _tag === "Result" ? memory.results : memory.texts

const count = ({ calls, results, texts }: Windows): number => calls.length + results.length + texts.length

export const promptWindow = Machine.runnable<WindowTypes>({
  name: "prompt-window",
  summary: "The latest allowed calls, results and assistant messages of one prompt.",
  states: {
    EMPTY: "Nothing is remembered.",
    ACCUMULATING: "Entries are being added.",
    FULL: "A window has reached its size and drops its oldest entry for each new one.",
  },
  initial: { state: "EMPTY", memory: empty },
  rules: (rule) => [
    rule("fill", {
      on: ["Call", "Result", "Text"],
      when: ({ state, memory, input }) => state === "FULL" || target(memory, input).length + 1 >= input.size,
      to: "FULL",
      decision: "record",
      because: "The entry is added, and any beyond the window's size is dropped.",
      update: add,
    }),
    rule("append", {
      on: ["Call", "Result", "Text"],
      to: "ACCUMULATING",
      decision: "record",
      because: "There is room for the entry.",
      update: add,
    }),
    rule("drain", {
      on: ["Expire", "ForgetTool", "ForgetFailures"],
      when: (situation) => count(remove(situation)) === 0,
      to: "EMPTY",
      decision: "forget",
      because: "The last entries expired or were used up.",
      update: () => empty,
    }),
    rule("thin-out", {
      on: ["Expire", "ForgetTool", "ForgetFailures"],
      when: (situation) => count(remove(situation)) < count(situation.memory),
      to: "ACCUMULATING",
      decision: "forget",
      because: "Some entries expired, were acknowledged, or were used up by a block.",
      update: remove,
    }),
    rule("new-prompt", {
      on: "Reset",
      to: "EMPTY",
      decision: "forget",
      because: "A prompt is the unit of memory.",
      update: () => empty,
    }),
  ],
  otherwise: { decision: "forget", because: "There is nothing to drop." },
  invariants: [
    {
      name: "No window outgrows its size",
      holds: ({ memory, interpretation: { input } }) =>
        !("size" in input) || target(memory, input).length <= input.size,
    },
    { name: "EMPTY means no entries", holds: ({ state, memory }) => (state === "EMPTY") === (count(memory) === 0) },
  ],
})
