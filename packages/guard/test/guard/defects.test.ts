/** Ways in which loop guards have gone wrong. */
import { describe, expect, it } from "vitest"
import { open } from "../../src/state.ts"
import { agent, policies, times, word } from "./agent.ts"

const again = "Let me look at the configuration again."

describe.each(policies)("under %s", (policy) => {
  const untilBlocked = (attempt: (index: number) => string) => {
    for (let index = 0; index < 12; index++) if (attempt(index) === "block") return index
    throw new Error("Nothing was blocked.")
  }

  it("lets a tool work again after a failure block", () => {
    const { fail, run } = agent({ policy })
    untilBlocked((index) => fail(word(index)))
    expect([run("echo recovered", "recovered"), run("ls", "a.txt")]).toEqual(["ok", "ok"])
  })

  it("does not restore the resume at a new prompt, only at a new session", () => {
    const { say, prompt, send, heard } = agent({ policy })
    const resumes = () => {
      expect(times(4, () => say(again))).toEqual(["ok", "ok", "steer", "abort"])
      return heard.at(-1)?.resume !== undefined
    }
    expect(resumes()).toBe(true)
    prompt()
    expect(resumes()).toBe(false)
    send({ type: "session" })
    expect(resumes()).toBe(true)
  })

  it("does not count failures from a suspension", () => {
    const { send, fail, run } = agent({ policy })
    send({ type: "suspend" })
    expect(new Set(times(9, () => fail("make")))).toEqual(new Set(["ok"]))
    send({ type: "call", id: "late", tool: "bash", args: {} })
    send({ type: "resume" })
    send({ type: "result", id: "late", isError: true, output: "Error: it broke" })
    expect(times(3, () => run("make"))).toEqual(["ok", "ok", "block"])
  })

  it("accepts one acknowledgement for one block, and none after a script's block", () => {
    const { run, ack } = agent({ policy })
    untilBlocked(() => run("make"))
    expect([ack().acknowledged, ack().acknowledged]).toEqual([true, false])
    untilBlocked(() => run("make"))
    untilBlocked(() => run("ls", "same", { parent: "script" }))
    expect(ack().acknowledged).toBe(false)
  })

  it("tells of a script's block even after a steer for text", () => {
    const { say, run, heard } = agent({ policy })
    expect(times(3, () => say(again)).at(-1)).toBe("steer")
    untilBlocked(() => run("ls", "same", { parent: "script" }))
    say("")
    expect(heard.at(-1)).toMatchObject({ kind: "steer", signal: "nested_repeat" })
  })

  it("keeps nothing of finished scripts, and little of unfinished ones", () => {
    const { run, send, guard } = agent({ policy })
    const body = "some words ".repeat(8000)
    times(20, (script) => times(3, (call) => run(`${script} ${call} ${body}`, "ok", { parent: `s${script}` })))
    expect(JSON.stringify(guard.state()).length).toBeLessThan(20_000)
    times(20, (script) => send({ type: "result", id: `s${script}`, isError: false, output: "" }))
    expect(open(guard.state()).scripts).toMatchObject({ state: "DONE", memory: { live: [] } })
  })

  it("starts a later loop of the same command with a block, not an abort", () => {
    const { run } = agent({ policy })
    untilBlocked(() => run("make"))
    times(10, (index) => run(word(index), word(index + 50)))
    expect(times(3, () => run("make"))).toEqual(["ok", "ok", "block"])
  })

  it("keeps every signal alive in a short window", () => {
    const { run, say } = agent({ policy, window: 2, repeats: 5, textRepeats: 6 })
    expect(untilBlocked(() => run("make"))).toBe(4)
    expect(times(6, () => say(again)).indexOf("steer")).toBe(5)
    const { fail } = agent({ policy, window: 2 })
    expect(untilBlocked((index) => fail(word(index)))).toBe(policy === "strict" ? 3 : 8)
  })

  it("counts the abort of a duplicate batch, once", () => {
    const { send, guard, heard } = agent({ policy })
    const kinds = times(5, (index) => send({ type: "call", id: `${index}`, tool: "bash", args: "x", batch: 1 }))
    expect(kinds).toEqual(["ok", "ok", "abort", "block", "block"])
    expect(heard[0].resume).toBeUndefined()
    expect(guard.status().aborts).toBe(1)
  })

  it("keeps a failure streak through another tool's results", () => {
    const { fail, run, heard } = agent({ policy })
    times(5, (index) => [fail(word(index)), run({ path: index }, word(index + 50), { tool: "read" })])
    expect(heard.map(({ signal }) => signal)).toContain("failure_streak")
  })

  it("aborts two blocked calls that alternate", () => {
    const { run } = agent({ policy })
    expect(times(10, (index) => run(index % 2 ? "left" : "right", word(index % 2)))).toContain("abort")
  })

  it("does not latch on the failure rate", () => {
    const { fail, run } = agent({ policy, failRate: 0.6 })
    fail("one")
    fail("two")
    run("three")
    expect(times(6, (index) => run(word(index), word(index + 50)))).toEqual(["block", "ok", "ok", "ok", "ok", "ok"])
  })

  it("lets a script write the same 5 KB to two paths", () => {
    const { run } = agent({ policy })
    const content = times(1000, word).join(" ")
    expect(["a", "b", "c"].map((path) => run({ content, path }, "ok", { parent: "script" }))).toEqual([
      "ok",
      "ok",
      "ok",
    ])
  })

  it("gets through a long run of punctuation", () => {
    // Quadratic work on this would take hours, far beyond the test's time limit.
    expect(agent({ policy }).say(`${"!".repeat(3_000_000)}a`)).toBe(policy === "strict" ? "ok" : "steer")
  })
})

it("aborts a near-identical call that is sent again after its block", () => {
  const { run } = agent({ policy: "strict" })
  const flags = ["a", "b", "c", "c"]
  expect(flags.map((flag) => run(`npm run test -- --watch false --shard ${flag}`))).toEqual([
    "ok",
    "ok",
    "block",
    "abort",
  ])
})

it("answers endless distinct failures with every fourth call under strict, and with an abort under progress", () => {
  const verdicts = (policy: "strict" | "progress") => {
    const { fail } = agent({ policy })
    return times(24, (index) => fail(word(index), `Error: ${word(index + 50)}`))
  }
  expect(verdicts("strict")).toEqual(times(24, (index) => (index % 4 === 3 ? "block" : "ok")))
  expect(verdicts("progress").filter((kind) => kind !== "ok")).toEqual(["steer", "abort"])
})

it("stops an edit-and-test cycle under strict, and lets it run under progress", () => {
  const verdicts = (policy: "strict" | "progress") => {
    const { edit, run } = agent({ policy })
    return times(4, (index) => [edit(word(index), word(index + 1)), run("npm test", "1 failed")][1])
  }
  expect(verdicts("strict")).toEqual(["ok", "ok", "block", "abort"])
  expect(verdicts("progress")).toEqual(["ok", "ok", "ok", "ok"])
})
