import { expect, it } from "vitest"
import { agentRig, piCostPerReply } from "../support/agents.ts"
import { loopxBin } from "../support/cli.ts"
import { writeFiles } from "../support/files.ts"

const session = (command: string) => [{ calls: [{ name: "bash", args: { command } }] }, { text: "Done." }]
const stub = 'export default () => { throw new Error("not implemented") }'
const test = 'import f from "../add.js"; if (f(6, 2) !== 8) process.exit(1)'

it("has real pi send back the stub that real pi wrote, and then delivers the work with a proof", async () => {
  const rig = await agentRig("pi", [
    ...session(`echo '${stub}' > add.js; LOOPX_ROLE=reviewer loopx review approve; loopx todo complete`),
    ...session('echo "my own fix" > add.js; loopx review reject --finding "add.js only throws"'),
    ...session(
      `grep -q throw add.js && echo 'export default (a, b) => a + b' > add.js; mkdir test; echo '${test}' > test/add.js; loopx todo complete`,
    ),
    ...session("loopx review approve"),
  ])
  writeFiles(rig.cwd, {
    "package.json": { type: "module" },
    "PLAN.md": "# Sums\n\n- [ ] Write add\n\n## Out of scope\n\nFractions.\n",
  })
  const sh = async (script: string) => (await rig.exec("sh", ["-ec", script])).stdout
  await sh("git init -qb main; git add -A; git -c user.name=Owner -c user.email=owner@example.com commit -qm Start")
  const loopx = async (...args: Array<string>) => {
    const { code, stdout, stderr } = await rig.exec(process.execPath, [loopxBin, ...args, "--format", "json"])
    expect(code, stdout + stderr).toBe(0)
    return JSON.parse(stdout)
  }

  const check = "test ! -f test/add.js || node test/add.js"
  expect(await loopx("start", "PLAN.md", "--host", "pi", "--validation-command", check)).toMatchObject({
    turns: 2,
    stopped: "goal_closed",
  })

  const [delivered, rejected] = (await loopx("log")).turns
  expect(rejected).toMatchObject({
    outcome: "failed",
    review: { verdict: "rejected", findings: ["add.js only throws"] },
  })
  expect(delivered).toMatchObject({
    outcome: "delivered",
    proof: "new_tests",
    concerns: [],
    review: { verdict: "approved" },
  })
  expect(delivered.usage.cost_usd).toBeCloseTo(4 * piCostPerReply, 9)
  expect(rig.requests[1]).toContain("Only the reviewer")
  expect(rig.requests[2]).toMatch(/Write add.*Fractions.*Concern: stub.*not implemented/)
  expect(rig.requests[2]).not.toContain("Only the reviewer")
  expect(rig.requests[4]).toContain("add.js only throws")
  expect(await sh("git show loopx/sums:add.js")).toContain("a + b")
})
