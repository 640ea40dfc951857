/** Turns in this process, on a real repository with real checks. The agent is a shell script that claims completion. */
import { NodeServices } from "@effect/platform-node"
import { Effect, Layer, ManagedRuntime, Stream } from "effect"
import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { onTestFinished, vi } from "vitest"
import { Goals, Project, Reviewer, Todos, Turns } from "../../src/index.ts"
import { project, scratch } from "../workspace/project.ts"

export const owner = { goalId: "g" }

export const sh = (cwd: string, script: string) =>
  execFileSync("/bin/sh", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe" })

export const goalIn = async (
  files: Record<string, string>,
  check: string | undefined,
  settings: Goals.Settings = {},
) => {
  const repo = project(files)
  const outside = scratch()
  const counter = join(outside, "runs")
  vi.stubEnv("LOOPX_HOME", outside)
  const runtime = ManagedRuntime.make(
    Layer.provide(Project.layer({ cwd: repo.root, create: true }), NodeServices.layer),
  )
  onTestFinished(() => runtime.dispose())
  const validationCommand = check && `echo >> ${counter}; ${check}`
  await runtime.runPromise(
    Goals.connect({ ...owner, objective: "Ship", workspace: "worktree", validationCommand, ...settings }),
  )

  /** One turn. `runs` counts the goal's check after the agent's part. */
  const turn = async (
    script: string,
    { todo = {}, claims = true, reviewer = undefined as string | undefined } = {},
  ) => {
    const open = (await runtime.runPromise(Todos.list(owner))).some(({ status }) => status === "open")
    if (!open) await runtime.runPromise(Todos.add(owner, { text: "Do it", ...todo }))
    const { turn: begun, cwd } = await runtime.runPromise(Turns.begin(owner))
    sh(cwd, script)
    rmSync(counter, { force: true })
    if (claims) await runtime.runPromise(Todos.complete({ ...owner, agentId: "main" }, begun.todo_id))
    let reviewPrompt
    const review = ({ prompt }) =>
      Stream.sync(() => {
        reviewPrompt ??= prompt
        sh(cwd, reviewer)
        return { type: "verdict", verdict: "approved", findings: [] }
      })
    const settling = Turns.settle(owner, begun.turn_id)
    const settled = await runtime.runPromise(
      reviewer
        ? Effect.provideService(settling, Reviewer, { name: "script", preflight: Effect.void, review })
        : settling,
    )
    const runs = existsSync(counter) ? readFileSync(counter, "utf8").length : 0
    return { ...settled, cwd, runs, reviewPrompt, kinds: settled.concerns?.map(({ kind }) => kind) }
  }
  return { ...repo, outside, turn, run: runtime.runPromise }
}
