/** An agent's own working tree: making and preparing it, and bringing its commits onto the goal's branch. */
import { join } from "node:path"
import { Effect, FileSystem, Schema } from "effect"
import { Fault, InvalidInput, Text } from "@loopx/core"
import { passed } from "../model/CheckResult.ts"
import * as Branch from "./Branch.ts"
import type { Checker } from "./Checker.ts"
import { projectFolder } from "./Ending.ts"
import { type Repo, attempt, failure, git, records, shown, succeeds } from "./Git.ts"
import * as Refs from "./Refs.ts"
import * as Repository from "./Repository.ts"
import { type Steps, type Task, exists, readJson, remove, writeJson } from "./Task.ts"
import * as Trees from "./Trees.ts"
import type { Merge, Place } from "./Workspace.ts"

const setupTimeoutMs = 30 * 60_000
const Prepared = Schema.Struct({ setupCommand: Schema.optional(Schema.String) })

export const folderOf = (repo: Repo, goalId: string): string => join(repo.stateDir, "worktrees", Refs.segment(goalId))

/** The worktree of this repository in a folder, if it is intact. */
export const find = Effect.fnUntraced(function* (repo: Repo, folder: string): Steps<Repo | undefined> {
  if (!(yield* exists(join(folder, ".git")))) return undefined
  const found = yield* Repository.find(folder, repo.stateDir)
  return typeof found === "object" && found.commonDir === repo.commonDir && found.gitDir !== repo.gitDir
    ? { ...found, prefix: repo.prefix }
    : undefined
})

/** Makes a worktree in `folder`, in place of whatever a killed run left there. */
const create = Effect.fnUntraced(function* (repo: Repo, folder: string, tip: string): Steps<Repo> {
  yield* remove(folder)
  yield* git(repo, ["worktree", "add", "--quiet", "--force", "--force", "--detach", folder, tip])
  return (
    (yield* find(repo, folder)) ?? (yield* failure("worktree", { code: 1, stdout: "", stderr: `${folder} is gone` }))
  )
})

/** The agent's worktree, made and set up if need be. */
export const prepare = Effect.fnUntraced(function* (
  repo: Repo,
  place: Place,
  home: string,
  checker: Checker["Service"],
): Steps<Repo> {
  const fs = yield* FileSystem.FileSystem
  const { goalId, agentId, remote, setupCommand } = place
  const folder = join(folderOf(repo, goalId), Refs.segment(agentId))
  const marker = join(home, "prepared.json")
  const intact = Effect.flatMap(exists(marker), (made) => (made ? find(repo, folder) : Effect.succeed(undefined)))
  const make = (tip: string): Task<Repo> =>
    remove(home).pipe(Effect.andThen(create(repo, folder, tip)), Effect.tap(writeJson(marker, {})))
  const worktree =
    (yield* intact) ??
    (yield* Effect.flatMap(Branch.ensure({ repo, goalId, remote }), (tip) =>
      Repository.exclusively(
        repo,
        Effect.flatMap(intact, (found) => (found ? Effect.succeed(found) : make(tip))),
      ),
    ))
  yield* fs.makeDirectory(projectFolder(worktree), { recursive: true })
  if (setupCommand === undefined || (yield* readJson(marker, Prepared))?.setupCommand === setupCommand) return worktree

  const result = yield* checker.run({ command: setupCommand, cwd: projectFolder(worktree), timeoutMs: setupTimeoutMs })
  if (!passed(result)) {
    const how = result.exit_code === null ? "ran out of time" : `exited with ${result.exit_code}`
    return yield* new Fault({
      code: "setup_failed",
      problem: `The set-up command ${how} in ${folder}:\n${Text.tail(result.output, 2_000)}\n`,
      hint: "Correct the goal's set-up command, then run again.",
    })
  }
  return yield* Effect.as(writeJson(marker, { setupCommand }), worktree)
})

/**
 * Discards changes to tracked files. What set-up and checks left beside them stays, except untracked files that stand
 * where the commit `byWayOf` has its own.
 */
export const moveTo = (worktree: Repo, commit: string, byWayOf?: string): Task<void> =>
  Effect.forEach(
    byWayOf === undefined ? [commit] : [byWayOf, commit],
    (stop) => git(worktree, ["checkout", "--quiet", "--force", "--detach", stop, "--"]),
    { discard: true },
  )

/** Moves the worktree to a copy of `commit` on top of `tip`, or to `tip` if there is a conflict. */
const replay = Effect.fnUntraced(function* (worktree: Repo, commit: string, tip: string): Steps<Merge> {
  yield* moveTo(worktree, tip, commit)
  const picked = yield* attempt(worktree, ["cherry-pick", "--no-commit", commit])
  if (picked.code !== 0) {
    const paths = records(yield* git(worktree, ["diff-files", "--name-only", "--diff-filter=U", "-z"]))
    yield* moveTo(worktree, tip)
    if (paths.length === 0) return yield* failure("cherry-pick", picked)
    return { result: "conflict", paths: [...new Set(paths)].map((path) => shown(worktree, path)) }
  }
  const tree = yield* git(worktree, ["write-tree"])
  const message = yield* Trees.messageOf(worktree, commit)
  const copy = yield* Trees.commit(worktree, { tree, parent: tip, message }, true)
  return yield* Effect.as(moveTo(worktree, copy), { result: "merged", commit: copy } as const)
})

const obtain = Effect.fnUntraced(function* ({ repo, goalId, remote }: Branch.Branch, commit: string): Steps<void> {
  if (/^[\da-f]{7,64}$/.test(commit)) {
    if (yield* succeeds(repo, ["cat-file", "-e", `${commit}^{commit}`])) return
    const ref = Refs.privateRef(goalId, "commits", commit)
    if (remote !== undefined && (yield* Branch.fetch(repo, remote, ref, ref))) return
  }
  return yield* new InvalidInput({
    code: "unknown_commit",
    problem: `This repository has no commit ${Text.oneLine(commit)}.`,
    hint: "Merge it on the machine that made it.",
  })
})

export const merge = Effect.fnUntraced(function* (
  branch: Branch.Branch,
  commit: string,
  check: Task<boolean>,
): Steps<Merge> {
  const { repo: worktree, goalId } = branch
  yield* obtain(branch, commit)
  const base = yield* git(worktree, ["rev-parse", `${commit}^@`])
  // Each further round means that someone else's merge went in, so this ends.
  for (;;) {
    const tip = yield* Branch.ensure(branch)
    if (tip === base) {
      if (!(yield* Branch.advance(branch, tip, commit))) continue
      return yield* Effect.as(moveTo(worktree, commit), { result: "merged", commit } as const)
    }
    const landed = yield* Refs.landedAs(worktree, goalId, commit, tip)
    if (landed !== undefined)
      return yield* Effect.as(moveTo(worktree, tip), { result: "merged", commit: landed } as const)

    const replayed = yield* replay(worktree, commit, tip)
    if (replayed.result !== "merged") return replayed
    if (!(yield* check)) return yield* Effect.as(moveTo(worktree, tip), { result: "check_failed" } as const)
    yield* Refs.write(worktree, { [Refs.privateRef(goalId, "merged", commit)]: replayed.commit })
    if (yield* Branch.advance(branch, tip, replayed.commit)) return replayed
  }
})
