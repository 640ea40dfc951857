// Watching and stopping a turn of each real host.
import { expect, it } from "vitest"
import { agentRig, shellCall } from "../../support/agents.ts"
import { loopxBin, sandbox } from "../../support/cli.ts"
import { startDashboard } from "../../support/dashboard.ts"
import { writeFiles } from "../../support/files.ts"
import { goalIn } from "../../support/rigGoal.ts"
import { browsing, button, sees } from "./browsing.ts"

const visit = browsing()

it.each(["pi", "claude", "codex"] as const)("shows %s's turn as it runs, and stops it", async (host) => {
  const rig = await agentRig(host, [
    {
      text: "I wait for the owner to look.",
      calls: [shellCall(host, "until test -f looking; do sleep 0.1; done; echo seen $((6 * 7))")],
    },
    { text: "Now I carry on.", calls: [shellCall(host, "sleep 600")] },
    { hang: true },
  ])
  const { turns } = await goalIn(rig, "- [ ] Write a\n  - check: test -f a\n")
  const server = await startDashboard(sandbox(), undefined, { cwd: rig.cwd, env: rig.env })
  const page = await visit(server.url)
  const run = rig.exec(process.execPath, [loopxBin, "run", "--host", host])
  await page.getByRole("link", { name: "Watch: Write a" }).click()
  const transcript = page.getByRole("region", { name: "Transcript" })
  await sees(transcript, "I wait for the owner to look.")
  expect(page.url()).toMatch(/\/turns\/1$/)

  writeFiles(rig.cwd, { looking: "" })
  await sees(transcript, "Now I carry on.")
  await transcript
    .getByText(/until test -f looking/)
    .last()
    .click()
  await sees(transcript, "seen 42")

  await button(page, "Stop").click()
  await sees(transcript, /owner stopped/)
  await button(page, "Stop").waitFor({ state: "detached" })
  expect((await run).code).toBe(0)
  expect(await turns()).toMatchObject([{ ending: "interrupted", outcome: "released" }])
  server.process.child.kill()
})
