import { describe, expect, it } from "vitest"
import { readSettings, restoreState, status, step } from "../../src/index.ts"
import { open } from "../../src/state.ts"
import { agent, policies, times, word } from "./agent.ts"
import { sessions, type Step } from "./sessions.ts"

const windows = (state: Step["state"]) => state.window.memory
const seqs = (entries: ReadonlyArray<{ seq: number }>) => entries.map(({ seq }) => seq)
const gained = (list: "calls" | "results" | "texts", { before, state }: Step) =>
  windows(state)[list].some(({ seq }) => seq > before.seq)
const toolOf = ({ input }: Step) => (input.type === "call" ? input.tool : "")
const isNested = ({ input, call }: Step): boolean =>
  input.type === "call" ? input.parent !== undefined : !!call && isNested(call)
const isBlockedCall = (one: Step) => one.input.type === "call" && !isNested(one) && one.intervention !== undefined
const signalled = ({ intervention }: Step, ...signals: Array<string>) => signals.includes(intervention?.signal ?? "")
const isFailureBlock = (one: Step) => isBlockedCall(one) && signalled(one, "failure_streak", "failure_rate")
const isRepeatBlock = (one: Step) => isBlockedCall(one) && signalled(one, "repeat", "near_repeat")
const isOff = ({ state }: Step) => state.enablement.state !== "ON"
const since = (past: ReadonlyArray<Step>, starts: (one: Step) => boolean) => past.slice(past.findLastIndex(starts) + 1)
const inPrompt = (past: ReadonlyArray<Step>) => since(past, ({ input }) => input.type === "prompt")
const sameCall = ({ input: a }: Step, { input: b }: Step) =>
  a.type === "call" && b.type === "call" && a.tool === b.tool && JSON.stringify(a.args) === JSON.stringify(b.args)

describe.each(policies)("under %s", (policy) => {
  const all = sessions(policy, 150)

  /** Checks every step that the property concerns, and that there were enough of those for it to mean something. */
  const property = (
    name: string,
    concerns: (one: Step) => unknown,
    holds: (one: Step, past: () => Array<Step>) => boolean,
  ) =>
    it(name, () => {
      const checked = all.flatMap((steps, seed) =>
        steps.flatMap((one, index) =>
          concerns(one) ? { seed, index, ok: holds(one, () => steps.slice(0, index)) } : [],
        ),
      )
      expect(checked.filter(({ ok }) => !ok).slice(0, 3)).toEqual([])
      expect(checked.length).toBeGreaterThan(10)
    })

  property("the guard never fails", Boolean, ({ fault }) => fault === undefined)
  property(
    "a state saved as JSON steps as the original does",
    ({ state }) => state.seq % 23 === 0,
    ({ before, input, settings, state }) =>
      JSON.stringify(step(restoreState(JSON.stringify(before)), input, settings).state) === JSON.stringify(state),
  )
  property("I1.1 no window outgrows its size", Boolean, ({ state, settings }) => {
    const view = status(state, settings)
    return Object.values(view.window).every((length) => length <= view.settings.window)
  })
  property("I1.2 a blocked call stays out of the window", isBlockedCall, (one) => !gained("calls", one))
  property(
    "I1.3 a blocked call's result stays out of the window",
    ({ call }) => call?.intervention,
    (one) => !gained("results", one),
  )
  property(
    "I1.4 a script's calls stay out of the model's window",
    isNested,
    (one) => !gained("calls", one) && !gained("results", one),
  )
  property(
    "I1.4 the model's calls stay out of the scripts' windows",
    (one) => one.input.type === "call" && !isNested(one),
    ({ before, state }) => before.scripts.memory === state.scripts.memory,
  )
  property("I1.5 the window is large enough for every threshold", Boolean, ({ state, settings }) => {
    const { window, repeats, fails, failRateMinCalls, textRepeats } = status(state, settings).settings
    return window >= Math.max(repeats - 1, fails, failRateMinCalls, textRepeats - 1)
  })
  property(
    "I2.1 only a call that was itself blocked escalates",
    (one) => isRepeatBlock(one) && one.intervention?.kind === "abort",
    (one, past) => inPrompt(past()).some((other) => other.intervention?.kind === "block" && sameCall(one, other)),
  )
  property(
    "I2.2 loop_ack is offered only for a tool that is not failing",
    ({ intervention }) => intervention?.reason.includes("loop_ack"),
    (one) => !isFailureBlock(one) && !windows(one.state).results.findLast(({ tool }) => tool === toolOf(one))?.error,
  )
  property(
    "I2.3 a block stands only while its evidence is in the window",
    ({ state }) => state.repeat.state !== "CLEAN",
    ({ state }) =>
      state.repeat.memory.every((block) =>
        seqs([...windows(state).calls, ...windows(state).results]).includes(block.since),
      ),
  )
  property(
    "I3.1 an acknowledgement clears the whole tool",
    ({ ack }) => ack?.acknowledged,
    ({ state, ack }) =>
      [...windows(state).calls, ...windows(state).results].every(({ tool }) => tool !== ack?.toolName),
  )
  property(
    "I3.2 a tool has two credits a prompt",
    ({ ack }) => ack?.acknowledged,
    (one, past) => inPrompt(past()).filter(({ ack }) => ack?.toolName === one.ack?.toolName).length < 2,
  )
  const lastBlock = (past: ReadonlyArray<Step>) =>
    inPrompt(past).findLast(
      (one) => one.input.type === "call" && one.intervention && !signalled(one, "duplicate_batch"),
    )
  property(
    "I3.3 a failure block is never acknowledged",
    ({ ack }) => ack?.acknowledged,
    (_, past) => !isFailureBlock(lastBlock(past())!),
  )
  property(
    "I3.4 each acknowledgement has a block of its own",
    ({ ack }) => ack?.acknowledged,
    (_, past) => since(past(), ({ ack }) => ack?.acknowledged === true).some(isRepeatBlock),
  )
  property(
    "I4.1 a blocked call's result does not extend a streak",
    ({ call }) => call?.intervention,
    ({ before, state }) => before.failure.memory === state.failure.memory,
  )
  const letsNewCallThrough = (one: Step) =>
    !step(one.state, { type: "call", id: "new", tool: toolOf(one), args: "new" }, one.settings).intervention
  property(
    "I4.2 after a streak's block, a new call goes through",
    (one) => isFailureBlock(one) && signalled(one, "failure_streak"),
    letsNewCallThrough,
  )
  property("I4.3 the same holds for a rate's block", (one) => signalled(one, "failure_rate"), letsNewCallThrough)
  property(
    "I4.3 the rate is off unless asked for",
    ({ settings }) => settings.failRate === 0,
    (one) => !signalled(one, "failure_rate"),
  )
  property(
    "I5.1 a session resumes once, whatever its prompts",
    ({ intervention }) => intervention?.resume,
    (_, past) => past().every(({ intervention }) => intervention?.resume === undefined),
  )
  property(
    "I5.2 every abort is counted, a duplicate batch's too",
    ({ intervention }) => intervention?.kind === "abort",
    ({ before, state }) => state.counters.aborts === before.counters.aborts + 1,
  )
  property(
    "I5.3 a script's block is told at the next message, whatever the ladder did",
    (one) => one.input.type === "text" && !isOff(one),
    (one, past) => {
      const recent = since(inPrompt(past()), (other) => other.input.type === "text" && !isOff(other))
      const owed = recent.some((other) => isNested(other) && other.intervention?.kind === "block")
      return owed === (signalled(one, "nested_repeat") && one.intervention?.kind === "steer")
    },
  )
  property(
    "I6.1 a script's window ends with it",
    ({ input }) => input.type === "result" && input.id.startsWith("script"),
    ({ input, state }) => state.scripts.memory.live.every(({ parent }) => !("id" in input) || parent !== input.id),
  )
  property(
    "I6.1 a script's block escalates by signature, across scripts",
    (one) => isNested(one) && one.intervention,
    (one, past) =>
      (one.intervention?.kind === "abort") ===
      inPrompt(past()).some((other) => isNested(other) && other.intervention && sameCall(one, other)),
  )
  property("I6.2 the scripts' memory is bounded", isNested, ({ state }) => {
    const { live } = state.scripts.memory
    const calls = live.flatMap((script) => script.calls)
    return (
      live.length <= 8 && calls.length <= 100 * live.length && calls.every((call) => JSON.stringify(call).length < 4096)
    )
  })
  it("I6.2 a script's window holds 100 calls", () => {
    const { run, guard } = agent({ policy })
    times(130, (index) => run(word(index), "ok", { parent: "script" }))
    expect(open(guard.state()).scripts.memory.live[0].calls).toHaveLength(100)
  })
  property(
    "I6.3 nothing can be acknowledged after a script's block",
    (one) => isNested(one) && one.intervention,
    ({ state, settings }) => !step(state, { type: "ack", why: "" }, settings).ack?.acknowledged,
  )
  const typos = [0, "false", "no", null, undefined, [], {}, true, ""]
  property(
    "I7.1 only an explicit false switches the guard off",
    isBlockedCall,
    ({ before, input, settings, state }) => {
      const verdict = (enabled: unknown) => {
        const { offBySettings } = readSettings({}, { antiDoomLoop: { enabled } }).settings
        return step(before, input, { ...settings, offBySettings }).intervention
      }
      return verdict(typos[state.seq % typos.length]) !== undefined && verdict(false) === undefined
    },
  )
  property(
    "I7.2 nothing is recorded while the guard is off",
    (one) => isOff(one) || (one.call && isOff(one.call)),
    (one) => !one.intervention && !gained("calls", one) && !gained("results", one) && !gained("texts", one),
  )
})
