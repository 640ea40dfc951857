import { expect, it } from "vitest"
import { agentRig, piCostPerReply } from "../support/agents.ts"
import { loopxBin } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"
import { usagePerReply } from "../support/model.ts"

const operations = { add: "a + b", subtract: "a - b", multiply: "a * b" }
const expected = { add: 8, subtract: 4, multiply: 12 }
const names = Object.keys(operations)

it("takes real pi through a three-todo plan, with a commit for each and the usage that the model reported", async () => {
  const rig = await agentRig(
    "pi",
    names.flatMap((name) => [
      {
        calls: [
          { name: "write", args: { path: `${name}.js`, content: `export default (a, b) => ${operations[name]}\n` } },
        ],
      },
      {
        calls: [
          { name: "bash", args: { command: `loopx todo complete --evidence ${name}.js --note "Wrote ${name}"` } },
        ],
      },
      { text: "Done." },
    ]),
  )
  const tests = names.map((name) => [
    `test/${name}.test.js`,
    `import assert from "node:assert"\nimport { test } from "node:test"\nimport f from "../${name}.js"\ntest("${name}", () => assert.equal(f(6, 2), ${expected[name]}))\n`,
  ])
  const items = names.map((name) => `- [ ] Write ${name}\n  - check: \`node --test test/${name}.test.js\`\n`)
  writeFiles(rig.cwd, {
    "package.json": { type: "module" },
    "PLAN.md": `# Sums\n\nOne file each.\n\n${items.join("")}`,
    ...Object.fromEntries(tests),
  })
  const sh = async (script: string) => (await rig.exec("sh", ["-ec", script])).stdout
  await sh("git init -qb main; git add -A; git -c user.name=Owner -c user.email=owner@example.com commit -qm Start")
  const loopx = async (...args: Array<string>) => {
    const { code, stdout, stderr } = await rig.exec(process.execPath, [loopxBin, ...args, "--format", "json"])
    expect(code, stdout + stderr).toBe(0)
    return JSON.parse(stdout)
  }

  await loopx("connect", "--objective", "Do sums", "--acceptance-command", "node --test")
  await loopx("todo", "import", "PLAN.md")
  expect(await loopx("run", "--host", "pi")).toMatchObject({ turns: 3, stopped: "goal_closed" })

  expect(await sh("git log --reverse --format=%s --name-only main..loopx/do-sums")).toBe(
    names.map((name) => `Write ${name}\n\n${name}.js\n`).join(""),
  )
  expect((await loopx("todo", "list")).todos.map((todo) => todo.grade)).toEqual(["proven", "proven", "proven"])
  expect(rig.requests).toHaveLength(9)
  expect(rig.requests[3]).toMatch(/Write add \(Wrote add\).*Write subtract.*One file each/)
  const { quota } = await loopx("quota", "status")
  expect(quota).toMatchObject({ spent_slots: 3, tokens: 9 * (usagePerReply.input + usagePerReply.output) })
  expect(quota.cost_usd).toBeCloseTo(9 * piCostPerReply, 9)
})
