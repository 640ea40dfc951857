import { Effect, Random } from "effect"
import {
  defaultSettings,
  initialState,
  type Input,
  type Outcome,
  type Policy,
  type Settings,
  step,
} from "../../src/index.ts"

import { type Draft, open } from "../../src/state.ts"

export interface Step extends Outcome {
  readonly before: Draft
  readonly state: Draft
  readonly input: Input
  readonly settings: Settings
  /** The earlier step whose call this result answers. */
  readonly call?: Step
}

const pick = <A>(items: ReadonlyArray<A>) => Effect.map(Random.next, (share) => items[Math.floor(share * items.length)])
const weighted = <A extends string>(weights: Record<A, number>) =>
  pick(Object.entries<number>(weights).flatMap(([kind, weight]) => Array<A>(weight).fill(kind as A)))

const commands = [
  "make",
  "make",
  "make",
  "make",
  "ls",
  "run the whole suite of tests now",
  "run the whole suite of tests again",
]
const sentences = ["Let me look at that again.", "Let me look at that again.", "Something else entirely.", ""]
const large = `write ${"some words ".repeat(500)}`

/** A random session of a repetitive agent. Its few calls, answers and sentences make every kind of loop likely. */
const session = Effect.fnUntraced(function* (policy: Policy) {
  let settings: Settings = {
    ...defaultSettings,
    offerAck: true,
    policy,
    repeats: yield* pick([2, 2.5, 3, 3, 5]),
    fails: yield* pick([2, 3, 6]),
    textRepeats: yield* pick([2, 3, 5]),
    window: yield* pick([2, 4, 10]),
    failRate: yield* pick([0, 0, 0.6]),
    timeWindowMs: yield* pick([0, 0, 0, 20_000]),
  }
  const failures = yield* pick([0, 0.05, 0.5, 0.95])
  const steps: Array<Step> = []
  const feed = (input: Input, call?: Step) => {
    const before = open(steps.at(-1)?.state ?? initialState)
    const outcome = step(before, input, settings)
    steps.push({ ...outcome, state: open(outcome.state), before, input, settings, call })
    return steps.at(-1)!
  }
  const call = Effect.fnUntraced(function* (command: string, extra: { parent?: string; batch?: number } = {}) {
    const [id, at] = [`c${steps.length}`, steps.length * 500 + 1]
    const sent = feed({
      type: "call",
      id,
      tool: yield* pick(["bash", "bash", "bash", "read"]),
      args: { command },
      at,
      ...extra,
    })
    const isError = sent.intervention !== undefined || (yield* Random.next) < failures
    const output = sent.intervention?.reason ?? (isError ? "Error: no luck" : "as before")
    feed({ type: "result", id, isError, output, at }, sent)
  })
  for (let turn = 0; turn < 100; turn++) {
    const command = yield* pick(commands)
    const kind = yield* weighted({
      call: 45,
      script: 6,
      text: 12,
      batch: 2,
      ack: 14,
      prompt: 1,
      suspend: 1,
      resume: 6,
      env: 4,
    })
    if (kind === "call") yield* call(command)
    else if (kind === "batch") for (let copy = 0; copy < 5; copy++) yield* call(command, { batch: turn })
    else if (kind === "text") feed({ type: "text", text: yield* pick(sentences) })
    else if (kind === "ack") feed({ type: "ack", why: "on purpose" })
    else if (kind === "prompt") feed({ type: "prompt", text: "Go on." })
    else if (kind === "env") settings = { ...settings, offByEnv: (yield* Random.next) < 0.15 }
    else if (kind === "script") {
      const parent = `script${turn}`
      for (let made = 0; made < 4; made++) yield* call(made === 0 ? large : command, { parent })
      if (yield* Random.nextBoolean) feed({ type: "result", id: parent, isError: false, output: "done" })
    } else feed({ type: kind })
  }
  return steps
})

export const sessions = (policy: Policy, count: number) =>
  Array.from({ length: count }, (_, seed) => Effect.runSync(Random.withSeed(session(policy), seed)))
