import { NodeServices } from "@effect/platform-node"
import { describe, expect, it } from "@effect/vitest"
import { Interpreter, Machine } from "@loopx/core"
import { Effect, Fiber, FileSystem, Layer, Queue } from "effect"
import { TestClock } from "effect/testing"
import { check, type Listing, machine, Sources, verify } from "../src/release/index.ts"

const listed = (...versions: Array<string>): Listing => ({ _tag: "Listed", latest: versions.at(-1) ?? null, versions })
const down: Listing = { _tag: "Unreachable", reason: "ECONNREFUSED" }
const base = { _tag: "Check", version: "1.2.0", expected: "", requireTag: false, tag: "head", listing: listed("1.1.0") }

describe("the outcome table", () => {
  it.each([
    ...["1.2", "v1.2.0", "1.2.0-rc.1", "1.2.0+build", "01.2.0", "1.2.0\n", ""].map(
      (version) => [{ version, expected: version }, "rejected", "not-semver"] as const,
    ),
    [{ expected: "1.3.0" }, "rejected", "version-drift"],
    [{ expected: "1.3.0", listing: listed("1.2.0") }, "rejected", "version-drift"],
    [{ listing: listed("1.2.0") }, "rejected", "already-published"],
    [{ expected: "1.2.0", tag: "missing", listing: listed("1.2.0") }, "rejected", "already-published"],
    [{ listing: listed("1.2.0", "2.0.0") }, "rejected", "published-earlier"],
    [{ expected: "1.2.0", tag: "missing" }, "rejected", "untagged"],
    [{ expected: "1.2.0", tag: "missing", listing: down }, "rejected", "untagged"],
    [{ requireTag: true, tag: "missing" }, "rejected", "untagged"],
    [{ requireTag: true, tag: "elsewhere" }, "rejected", "tag-elsewhere"],
    [{ expected: "1.2.0" }, "publishable", "publishable"],
    [{ expected: "1.2.0", tag: "elsewhere" }, "publishable", "publishable"],
    [{ tag: "missing" }, "publishable", "publishable"],
    [{ listing: listed() }, "publishable", "publishable"],
    [{ listing: listed("2.0.0") }, "publishable", "publishable"],
    [{ listing: down }, "publishable", "registry-unreachable"],
  ])("%j is %s by %s", (facts, state, rule) => {
    const after = Machine.step(machine, machine.initial, { ...base, ...facts })
    expect([after.state, after.interpretation.rule]).toEqual([state, rule])
  })
})

const packageWith = Effect.fnUntraced(function* (manifest: string) {
  const fs = yield* FileSystem.FileSystem
  const dir = yield* fs.makeTempDirectoryScoped()
  yield* fs.writeFileString(`${dir}/package.json`, manifest)
  return dir
})

const answering = (listing: Effect.Effect<Listing>) =>
  Layer.succeed(Sources, { listing: () => listing, tag: () => Effect.succeed("head") })

it.layer(NodeServices.layer)("the gate", (it) => {
  it.effect.each(["1.2.0", "v1.2.0", "refs/tags/v1.2.0", " v1.2.0\n"])("reads %j as the version 1.2.0", (expected) =>
    Effect.gen(function* () {
      const dir = yield* packageWith('\uFEFF{\r\n"name": "a", "version": "1.2.0"}\r\n')
      expect((yield* check({ dir, expected })).state).toBe("publishable")
    }).pipe(Effect.provide(answering(Effect.succeed(listed())))),
  )

  it.effect.each([
    ["not-semver", "reject", "next", check, {}, listed()],
    ["version-drift", "reject", "1.2.0", check, { expected: "1.3.0" }, listed()],
    ["already-published", "reject", "1.2.0", check, {}, listed("1.2.0")],
    ["published-earlier", "reject", "1.2.0", check, {}, listed("1.2.0", "2.0.0")],
    ["untagged", "reject", "1.2.0", check, { requireTag: true, tag: "missing" }, listed()],
    ["tag-elsewhere", "reject", "1.2.0", check, { requireTag: true, tag: "elsewhere" }, listed()],
    ["registry-unreachable", "allow", "1.2.0", check, {}, down],
    ["publishable", "allow", "1.2.0", check, {}, listed()],
    ["published", "confirm", "1.2.0", verify, {}, listed("1.2.0")],
    ["unverified", "unknown", "1.2.0", verify, {}, down],
    ["not-published", "wait", "1.2.0", verify, {}, listed()],
  ])(
    "%s decides %s, and each other decision is carried out or refused",
    ([rule, own, version, ask, options, listing]) =>
      Effect.gen(function* () {
        const dir = yield* packageWith(JSON.stringify({ name: "a", version }))
        const sources = { listing: () => Effect.succeed(listing), tag: () => Effect.succeed(options.tag) }
        const asked = Effect.provideService(ask({ dir, ...options }), Sources, sources)
        expect(yield* asked).toMatchObject({ rule, decision: own })
        const states =
          ask === check
            ? { reject: "rejected", allow: "publishable" }
            : { confirm: "published", wait: "publishable", unknown: "publishable" }
        for (const decision of machine.decision.literals) {
          const policy = Interpreter.layer(
            machine,
            (next) => (snapshot, input) =>
              Effect.map(next(snapshot, input), (after) =>
                Machine.overrule(after, "mine", { decision, because: "So." }),
              ),
          )
          const outcome = yield* asked.pipe(Effect.catch(Effect.succeed), Effect.provide(policy))
          expect(outcome).toMatchObject(
            decision in states ? { decision, state: states[decision] } : { code: "impossible_decision" },
          )
        }
      }),
  )

  it.effect.each(["", "{", "[]", '{"name":"a"}', '{"name":"--help","version":"1.0.0"}'])(
    "says that %j is no manifest",
    (manifest) =>
      Effect.gen(function* () {
        const error = yield* Effect.flip(check({ dir: yield* packageWith(manifest) }))
        expect(error).toMatchObject({ _tag: "InvalidInput", code: "bad_manifest" })
      }).pipe(Effect.provide(answering(Effect.succeed(listed())))),
  )

  it.effect.each([
    { last: listed("1.2.0"), rule: "published" },
    { last: listed("1.1.0"), rule: "not-published" },
  ])("keeps asking while it may wait, and ends as $rule", ({ last, rule }) =>
    Effect.gen(function* () {
      const dir = yield* packageWith('{"name":"a","version":"1.2.0"}')
      const answers = [listed("1.1.0"), down]
      const asked = yield* Queue.unbounded<void>()
      const sources = answering(Effect.map(Queue.offer(asked, undefined), () => answers.shift() ?? last))
      const verdict = yield* Effect.forkChild(Effect.provide(verify({ dir, wait: "1 minute" }), sources))
      yield* Queue.take(asked)
      yield* TestClock.adjust("2 minutes")
      expect((yield* Fiber.join(verdict)).rule).toBe(rule)
    }),
  )
})
