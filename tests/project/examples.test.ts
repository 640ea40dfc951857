import { readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { repoRoot, sandbox } from "../support/cli.ts"
import { examples } from "../support/examples.ts"

const box = sandbox()
const folder = join(repoRoot, "examples")

it("knows what every example prints", () => {
  const files = readdirSync(folder).filter((name) => name.endsWith(".ts"))
  expect(files.sort()).toEqual(Object.keys(examples).sort())
})

it.concurrent.each(Object.entries(examples))("runs %s on the built libraries", async (name, expected) => {
  const { status, stdout, stderr } = await box.start(process.execPath, [join(folder, name)]).exited
  expect(status, stdout + stderr).toBe(0)
  expect(stdout).toMatch(expected)
})
