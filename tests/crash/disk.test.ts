import { spawnSync } from "node:child_process"
import { randomInt } from "node:crypto"
import { appendFileSync, rmSync, statSync, truncateSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { type Result, loopxBin, sandbox } from "../support/cli.ts"
import { project, record, sized, timeout, upTo } from "./project.ts"

/** Takes all the space but for a few pages, so that each round runs out at another write. */
const fill = (filler: string) => {
  try {
    for (;;) appendFileSync(filler, Buffer.alloc(2 ** 22))
  } catch (error) {
    expect(error.code).toBe("ENOSPC")
  }
  truncateSync(filler, Math.max(0, statSync(filler).size - 4096 * (2 ** randomInt(7) - 1)))
}

/** A command that meets a full disk says so in a line or two. */
const stoppedByIt = ({ status, stdout, stderr }: Result) => {
  if (status === 0) return 0
  expect({ status, stderr }, stdout).toEqual({ status: 1, stderr: expect.not.stringMatching(/\n\s+at |\bbug\b/) })
  return 1
}

// Mounting takes root. Without it, a limit on the size of files makes the store's writes fail instead.
it.each([{ agents: ["main"] }, { agents: ["main", "ada"] }].slice(0, sized(1, 2)))(
  "loses nothing to a full disk, with $agents",
  { timeout },
  async ({ agents }) => {
    const box = sandbox()
    const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=48m", "tmpfs", box.dir]).status === 0
    if (mounted) onTestFinished(() => void spawnSync("umount", ["-l", box.dir]))
    const { addWork, run, runArguments, heard, write, finish, timeOneRun } = project(box, agents)
    const span = await timeOneRun()
    const filler = join(box.dir, ".git", "filler")

    const onFullDisk = async () => {
      const running = run()
      await upTo(span)
      fill(filler)
      const results = await Promise.all([running.exited, write().exited])
      rmSync(filler)
      return results
    }
    const underSizeLimit = async () => {
      const limited = `ulimit -f ${randomInt(1, 600)}; exec "$@"`
      return [heard(await box.start("sh", ["-c", limited, "sh", process.execPath, loopxBin, ...runArguments]).exited)]
    }

    const stopped = { runs: 0, imports: 0 }
    addWork(2)
    while (stopped.runs < sized(2, 25)) {
      const [ran, wrote] = await (mounted ? onFullDisk() : underSizeLimit())
      stopped.runs += stoppedByIt(ran)
      stopped.imports += wrote ? stoppedByIt(wrote) : 0
      if (ran.status !== 0) continue
      expect(ran.stdout).toContain("The goal is closed.")
      addWork(sized(2, 6))
    }
    record(`${mounted ? "full tmpfs" : "file size limit"}, ${agents}`, { stopped, ...(await finish()) })
  },
)
