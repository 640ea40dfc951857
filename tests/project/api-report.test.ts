import { expect, it } from "vitest"
import { apiReferences } from "../../scripts/api-reference.ts"
import { apiReports, entriesOf } from "../../scripts/api-report.ts"
import { flawsOf } from "../../scripts/api-surface.ts"
import { repoRoot, sandbox } from "../support/cli.ts"

/** A built library whose namespace `Doors` exports `open` alone, out of these declarations. */
const library = (declarations: string, exported = "open") => {
  const box = sandbox()
  const exports = { ".": { types: "./dist/index.d.ts" } }
  box.write({
    "packages/a/package.json": JSON.stringify({ name: "@loopx/a", type: "module", exports }),
    "packages/a/dist/index.d.ts": 'export * as Doors from "./api.js"',
    "packages/a/dist/api.d.ts": `export { ${exported} } from "./doors.js"`,
    "packages/a/dist/doors.d.ts": declarations,
  })
  return entriesOf(box.dir)
}

const doors = `
/** A key. */
export interface Key { code: string }
/** Opens. */
export declare const open: (key: Key) => void
export declare const oil: (drops: number) => void`

it("covers every published entry point", () => {
  expect(Object.keys(entriesOf(repoRoot)).sort()).toEqual([
    "@loopx/cli/hosts",
    "@loopx/core",
    "@loopx/guard",
    "@loopx/guard/release",
    "@loopx/guard/transcripts",
    "@loopx/interpreter",
    "@loopx/interpreter/testing",
    "@loopx/pi-adapter",
  ])
})

it("changes with a signature or a type behind it, and not with a comment or an internal", async () => {
  const report = (from = "", to = "") => apiReports(library(doors.replace(from, to)))
  const before = await report()
  expect(await report("(key: Key)", "(key?: Key)")).not.toEqual(before)
  expect(await report("code: string", "code: number")).not.toEqual(before)
  expect(await report("Opens.", "Unlocks.")).toEqual(before)
  expect(await report("drops: number", "drops: string")).toEqual(before)
})

it("finds an export without a doc comment, and a type that cannot be imported", () => {
  expect(flawsOf(library(doors, "open, type Key"))).toEqual([])
  expect(flawsOf(library(doors, "open, oil"))).toEqual([
    "@loopx/a: Doors.oil has no doc comment.",
    "@loopx/a: Doors.open uses the type Key, which users cannot import.",
  ])
})

it("gives readers each export under its own name, with its comment", () => {
  const page = apiReferences(library(doors, "open, type Key"))["docs/api/a.md"]
  expect(page).toContain("### Doors.open\n\nOpens.\n\n```ts\nopen: (key: Key) => void\n```")
  expect(page).toContain("### Doors.Key\n\nA key.")
  expect(page).not.toContain("oil")
})
