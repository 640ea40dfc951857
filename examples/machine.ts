// A machine of your own. One table of rules is run, explored and drawn.
import { Explorer, Interpreter, Machine, Render } from "@loopx/core"
import { Console, Effect, Schema } from "effect"

const deploy = (approvalsNeeded: number) =>
  Machine.make({
    name: "deploy",
    summary: "Lets a change go live once two people have approved it.",
    states: { review: "It waits for approvals.", live: "It is in production." },
    initial: { state: "review", memory: { approvals: 0 } },
    input: Schema.TaggedUnion({ Approve: {}, Ship: {}, Revert: {} }),
    decision: Schema.Literals(["note", "ship", "revert", "refuse"]),
    rules: (rule) => [
      rule("approve", {
        from: "review",
        on: "Approve",
        update: ({ memory }) => ({ approvals: Math.min(memory.approvals + 1, 2) }),
        decision: "note",
        because: "One more person agrees.",
      }),
      rule("ship", {
        from: "review",
        on: "Ship",
        when: ({ memory }) => memory.approvals >= approvalsNeeded,
        to: "live",
        decision: "ship",
        because: "It has its approvals.",
      }),
      rule("revert", {
        from: "live",
        on: "Revert",
        to: "review",
        update: () => ({ approvals: 0 }),
        decision: "revert",
        because: "It broke something.",
      }),
    ],
    otherwise: { decision: "refuse", because: "Not now." },
    invariants: [
      { name: "Live means two approvals", holds: ({ state, memory }) => state !== "live" || memory.approvals === 2 },
    ],
  })

await Effect.gen(function* () {
  const { send } = yield* Interpreter.start(deploy(2))
  for (const _tag of ["Approve", "Ship", "Approve", "Ship"] as const) {
    const { decision, observation } = yield* send({ _tag })
    yield* Console.log(`${_tag}: ${decision}. ${observation}`)
  }
}).pipe(Effect.runPromise)

// The explorer tries every order of inputs, and gives a shortest one that breaks an invariant.
for (const needed of [2, 1]) {
  const report = Explorer.explore(deploy(needed), {
    alphabet: [{ _tag: "Approve" }, { _tag: "Ship" }, { _tag: "Revert" }],
  })
  console.log(`With ${needed} needed:`, report.ok ? "sound" : Explorer.findings(report).join("\n"))
}

console.log(Render.mermaid(deploy(2)))
