// A goal in an agent's rig, set up with the CLI as its owner would.
import { expect } from "vitest"
import type { AgentRig } from "./agents.ts"
import { loopxBin } from "./cli.ts"
import { writeFiles } from "./files.ts"
import { needsProcess, runInProcess } from "./in-process.ts"

const lastJson = (output: string) => JSON.parse(output.trim().split("\n").at(-1)!)

/** Makes the rig's project a git repository that holds the plan. */
export const projectIn = async (rig: AgentRig, plan: string) => {
  const succeed = async (command: string, args: Array<string>) => {
    const { code, stdout, stderr } = await rig.exec(command, args, { timeout: 230_000 })
    expect(code, stdout + stderr).toBe(0)
    return stdout.trim()
  }
  const git = (...args: Array<string>) => succeed("git", args)
  /** Gives the last line of its JSON. */
  const loopx = async (...words: Array<string>) => {
    const args = [...words, "--format", "json"]
    if (needsProcess(args, rig.env)) return lastJson(await succeed(process.execPath, [loopxBin, ...args]))
    const { status, stdout, stderr } = runInProcess(loopxBin, args, rig)
    expect(status, stdout + stderr).toBe(0)
    return lastJson(stdout)
  }

  writeFiles(rig.home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n" })
  writeFiles(rig.cwd, { "PLAN.md": plan })
  await succeed("sh", ["-c", "git init --quiet && git add --all && git commit --quiet --message Start"])
  /** Oldest first. */
  const turns = async () => (await loopx("log")).turns.toSorted((a, b) => a.number - b.number)
  return { git, loopx, turns }
}

/** The same, with the goal `greet`, whose todos are the plan's. */
export const goalIn = async (rig: AgentRig, plan: string) => {
  const project = await projectIn(rig, plan)
  await project.loopx("connect", "--objective", "Greet", "--goal-id", "greet")
  await project.loopx("todo", "import", "PLAN.md")
  return project
}
