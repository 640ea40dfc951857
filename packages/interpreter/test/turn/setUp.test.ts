import { NodeServices } from "@effect/platform-node"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it, vi } from "vitest"
import { Goals, Plans, Project, Worktrees } from "../../src/index.ts"
import { project, scratch } from "../workspace/project.ts"

it("sets a goal up as `loopx start` does, with published functions alone", async () => {
  const { root } = project({ "PLAN.md": "# Ship it\n\n- [ ] Write\n- [ ] Read\n", Makefile: "test:\n\ttrue\n" })
  vi.stubEnv("LOOPX_HOME", scratch())
  await Effect.gen(function* () {
    const source = yield* Plans.open(join(root, "PLAN.md"), root)
    const { title } = yield* Plans.outline(source)
    const { base, toolchain } = yield* Worktrees.survey({ workspace: "worktree" })
    const settings = { workspace: "worktree", base, validationCommand: toolchain.check } as const
    const { goal } = yield* Goals.connect({ ...settings, objective: title })
    expect(goal).toMatchObject({ objective: "Ship it", validation_command: "make test" })
    expect((yield* Plans.importFrom({ goalId: goal.goal_id }, source)).added).toHaveLength(2)
    expect(yield* Worktrees.compare(goal)).toBeUndefined()
    expect(existsSync(join(yield* Worktrees.prepare(goal), "PLAN.md"))).toBe(true)
    expect(yield* Worktrees.compare(goal)).toEqual({ name: "loopx/ship-it", base, ahead: 0, behind: 0 })
  }).pipe(
    Effect.provide(Project.layer({ cwd: root, create: true })),
    Effect.provide(NodeServices.layer),
    Effect.runPromise,
  )
})
