/** What a table decides is what happens: each decision is pinned, and each other one in its place shows. */
import { Machine } from "@loopx/core"
import { describe, expect, it } from "vitest"
import { tables } from "../../src/decide.ts"
import { createGuard, defaultSettings, type Input, machines, type Middleware, status, step } from "../../src/index.ts"
import { open } from "../../src/state.ts"
import { agent, times, word } from "./agent.ts"

/** The decision of every rule that the guard can reach. */
const decisions = {
  window: { record: "fill append", forget: "drain thin-out new-prompt otherwise" },
  repeat: { abort: "sent-again", block: "repeated", allow: "all-lapsed some-lapsed new-prompt otherwise" },
  ack: {
    offer: "overridable-block",
    withhold: "final-block",
    clear: "nested-block new-prompt",
    refuse: "failing no-credit otherwise",
    accept: "acknowledged",
  },
  failure: {
    count: "same-batch failed",
    warn: "same-cause",
    block: "streak rate",
    clear: "others-still-failing recovered",
    allow: "otherwise",
  },
  ladder: {
    steer: "first-signal nested-block",
    pass: "too-soon recovering start-over otherwise",
    abort_and_resume: "resume-once",
    abort: "give-up duplicate-batch",
    block: "rest-of-batch",
  },
  scripts: {
    abort: "blocked-before",
    block: "repeated",
    allow: "crowded-out called otherwise",
    record: "answered",
    forget: "finished new-prompt",
    steer: "tell-the-model",
  },
  enablement: { bypass: "off-by-environment off-by-settings suspended suspend while-off", watch: "on resume" },
  stall: {
    stalled: "nothing-new same-answer",
    failing: "keeps-failing",
    remark: "backstop",
    pass: "otherwise",
  },
}

const flood: Input = { type: "delta", channel: "text", text: "Round and round it goes. ".repeat(60) }

/** Between them, these sessions give every machine every input, and fire every rule. */
const sessions: Array<[object, (it: ReturnType<typeof agent>) => unknown]> = [
  [{}, ({ run, ack, prompt }) => [ack(), times(3, () => [times(3, () => run("make")), ack()]), run("make"), prompt()]],
  [{}, ({ fail, ack, edit }) => [times(3, () => fail("make")), ack(), edit("a", "b")]],
  [{}, ({ fail, run }) => [times(9, (n) => fail(word(n))), times(4, (n) => run(`cat ${n}`, word(n + 50)))]],
  [{}, ({ fail, run }) => [times(2, (n) => fail(word(n), "Error", { batch: "b" })), run({}, "x", { tool: "read" })]],
  [{ failRate: 0.5 }, ({ fail }) => times(4, (n) => fail(word(n)))],
  [{ policy: "strict" }, ({ fail, run }) => [fail("a"), run("b")]],
  [
    { repeats: 2 },
    ({ run }) => times(12, (n) => run(`grep ${word(n)}`, "a line of code that each search finds again")),
  ],
  [{}, ({ fail }) => times(12, (n) => fail(word(n), `Error: ${word(n + 50)}`))],
  [{}, ({ fail, edit }) => times(9, (n) => [edit(word(n), word(n + 1)), fail("make")])],
  [{}, ({ fail, run }) => times(4, (n) => [run(`cat ${n}`, word(n + 50)), fail("make")])],
  [{}, ({ run }) => times(97, (n) => run(`close ${word(n)}`, "ok"))],
  [{ window: 2 }, ({ say }) => times(10, () => say("Let me look at that again."))],
  [{}, ({ send }) => times(2, () => send(flood))],
  [{}, ({ fail, send }) => [times(4, (n) => fail(word(n))), send(flood), fail("last")]],
  [{}, ({ run }) => times(4, () => run("make", "same", { batch: "b" }))],
  [
    {},
    ({ run, say, send, prompt }) => [
      times(4, () => run("ls", "same", { parent: "s" })),
      say("Done."),
      times(8, (n) => run("pwd", "same", { parent: `s${n}` })),
      send({ type: "result", id: "s7", isError: false, output: "" }),
      prompt(),
    ],
  ],
  [{ timeWindowMs: 1500 }, ({ run }) => times(3, (n) => run(word(n), word(n + 50), { takes: 600 * n * n }))],
  [{}, ({ send, run }) => [send({ type: "suspend" }), run("ls"), send({ type: "resume" })]],
  [{ offByEnv: true }, ({ send, run }) => [run("ls"), send({ type: "suspend" }), send({ type: "resume" })]],
  [{ offBySettings: true }, ({ prompt }) => prompt()],
]

/** The first step at which each rule took each input. */
const firings = new Map()
for (const [given, play] of sessions) {
  const settings = { ...defaultSettings, offerAck: true, ...given }
  const watch = (part: string) => (next, event) => (snapshot, input) => {
    const transition = next(snapshot, input)
    const { rule, decision } = transition.interpretation
    const key = `${part} ${rule} ${input._tag}`
    if (!firings.has(key))
      firings.set(key, { part, rule, tag: input._tag, decision, event, settings, before: driver.guard.state() })
    return transition
  }
  const driver = agent(settings, Object.fromEntries(Object.keys(tables).map((part) => [part, watch(part)])))
  play(driver)
}

/** What a host or a user can see of one step, and whether the next signal aborts. The wording is left out, since it may quote the middleware. */
const outcomeOf = ({ before, event, settings }, ...middleware: Array<Middleware>) => {
  const { state, intervention, ack, fault } = step(before, event, settings, middleware)
  const { enablement, window } = status(state, { ...settings, offByEnv: false, offBySettings: false })
  const { kind, signal, resume, reason } = intervention ?? {}
  const warned = open(state).ladder.state
  return {
    fault,
    warned,
    kind,
    signal,
    resumes: !!resume,
    offers: reason?.includes("loop_ack"),
    ack,
    enablement,
    window,
  }
}

describe.each(Object.keys(tables))("the %s machine", (part) => {
  const machine = machines.find(({ name }) => name === tables[part].name)
  const own = [...firings.values()].filter((firing) => firing.part === part)

  it("takes every input, fires every rule, and decides as written down", () => {
    const inputs = Object.keys(machine.input.cases)
    expect(new Set(own.map(({ tag }) => tag))).toEqual(new Set(inputs))
    const fired = Object.fromEntries(own.map(({ rule, decision }) => [rule, decision]))
    const pinned = Object.entries(decisions[part]).flatMap(([is, rules]) => rules.split(" ").map((rule) => [rule, is]))
    expect(fired).toEqual(Object.fromEntries(pinned))
    expect(machine.rules.filter(({ name }) => !(name in fired))).toEqual([])
  })

  it.each(own)("shows each other decision in the place of $rule on $tag", (firing) => {
    const usual = outcomeOf(firing)
    expect(usual.fault).toBeUndefined()
    for (const decision of machine.decision.literals.filter((other) => other !== firing.decision)) {
      const overrule = (next) => (snapshot, input) => {
        const after = next(snapshot, input)
        return input._tag === firing.tag ? Machine.overrule(after, "mine", { decision, because: "I say so." }) : after
      }
      const outcome = outcomeOf(firing, { [part]: overrule })
      expect(outcome, decision).not.toEqual(usual)
      if (outcome.fault)
        expect(outcome.fault).toContain(`"mine" of ${machine.name} decided "${decision}" on ${firing.tag}`)
    }
  })
})

const noPushes: Middleware = {
  repeat: (next, event) => (snapshot, input) =>
    event.type === "call" && input._tag === "Call" && JSON.stringify(event.args).includes("git push")
      ? Machine.overrule(next(snapshot, input), "no-pushes", {
          decision: "block",
          because: "Nothing is pushed at night.",
        })
      : next(snapshot, input),
}

it("lets middleware read the event, and gives the model its reason", () => {
  const { run, heard } = agent({}, noPushes)
  expect([run("git status"), run("git push")]).toEqual(["ok", "block"])
  expect(heard[0].finding).toBe("Nothing is pushed at night.")
})

it("remembers no block that middleware has lifted", () => {
  const lift = (next) => (snapshot, input) => {
    const after = next(snapshot, input)
    const blocks = after.interpretation.decision === "block"
    return blocks ? Machine.overrule(after, "lifted", { decision: "allow", because: "It may." }) : after
  }
  const { run, say, heard } = agent({ policy: "strict" }, { repeat: lift, scripts: lift })
  times(6, () => [run("make"), run("ls", "same", { parent: "script" })])
  say("Done.")
  expect(heard).toEqual([])
})

it("runs all middleware, the first outermost", () => {
  const order: Array<string> = []
  const note = (name: string): Middleware => ({
    enablement: (next) => (snapshot, input) => (order.push(name), next(snapshot, input)),
  })
  createGuard({}, undefined, [note("outer"), noPushes, note("inner")]).send({ type: "prompt", text: "" })
  expect(order).toEqual(["outer", "inner"])
})
