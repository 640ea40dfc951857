/** The branch that a goal starts from and lands on. */
import { Effect } from "effect"
import { InvalidInput, Refused } from "@loopx/core"
import { quoted } from "../../model/Check.ts"
import { type Repo, ask } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"

const verify = (repo: Repo, name: string, ...flags: ReadonlyArray<string>): Task<string | undefined> =>
  name.includes("\0") ? Effect.undefined : ask(repo, "rev-parse", "-q", "--verify", ...flags, "--end-of-options", name)

/** The commit of a local branch. */
export const branchTip = (repo: Repo, name: string): Task<string | undefined> =>
  name.includes("\0") ? Effect.undefined : Refs.readOne(repo, `refs/heads/${name}`)

/** A branch comes before a tag of the same name. */
export const findCommit = Effect.fnUntraced(function* (repo: Repo, name: string): Steps<string | undefined> {
  return (yield* branchTip(repo, name)) ?? (yield* verify(repo, `${name}^{commit}`))
})

export const commitOf = Effect.fnUntraced(function* (repo: Repo, name: string): Steps<string> {
  const commit = yield* findCommit(repo, name)
  if (commit !== undefined) return commit
  if ((yield* verify(repo, "HEAD")) === undefined) {
    return yield* new Refused({
      code: "no_commit_yet",
      problem: "The repository has no commit yet, and a worktree starts from one.",
      hint: "Commit the project's files, then try again.",
    })
  }
  return yield* new InvalidInput({
    code: "unknown_base",
    problem: `The base ${quoted(name)} is no branch, tag or commit of this repository.`,
    hint: "Give --base one that `git branch --all` lists.",
  })
})

/** A name that still means the same after HEAD has moved: a branch's or a tag's, else the commit's id. */
export const lastingName = Effect.fnUntraced(function* (repo: Repo, name: string): Steps<string> {
  const commit = yield* commitOf(repo, name)
  if ((yield* branchTip(repo, name)) !== undefined) return name
  const full = yield* verify(repo, name, "--symbolic-full-name")
  return /^refs\/(?:heads|remotes|tags)\/(.+)/.exec(full ?? "")?.[1] ?? commit
})

const isGoalBranch = (name: string): boolean => name.startsWith("loopx/")

/** The branch that the owner's folder left for a goal's, else the repository's main one. */
const origin = Effect.fnUntraced(function* (repo: Repo, goalBranch: string): Steps<string | undefined> {
  const moves = (yield* ask(repo, "log", "--walk-reflogs", "--format=%gs", "HEAD", "--")) ?? ""
  const cameFrom = new Map(
    Array.from(moves.matchAll(/^checkout: moving from (\S+) to (\S+)$/gm), ([, from = "", to = ""]) => [to, from]),
  )
  let left = cameFrom.get(goalBranch)
  for (let steps = 0; left !== undefined && isGoalBranch(left) && steps < cameFrom.size; steps++)
    left = cameFrom.get(left)
  const remoteDefault = yield* ask(repo, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
  for (const name of [left, remoteDefault?.replace(/^origin\//, ""), "main", "master", "trunk"])
    if (name !== undefined && !isGoalBranch(name) && (yield* branchTip(repo, name))) return name
  return undefined
})

const noBase = (branch: string): InvalidInput =>
  new InvalidInput({
    code: "base_needed",
    problem: `${branch} is a goal's branch, and nothing says which branch it came from.`,
    hint: "Name the base with --base BRANCH.",
  })

/** What the owner has checked out, unless that is a goal's branch. */
export const current = Effect.fnUntraced(function* (repo: Repo): Steps<string> {
  const name = yield* lastingName(repo, "HEAD")
  return isGoalBranch(name) ? ((yield* origin(repo, name)) ?? (yield* noBase(name))) : name
})

/** For a goal that was given no base. */
export const inferred = Effect.fnUntraced(function* (repo: Repo, goalId: string): Steps<string> {
  const branch = Refs.branchName(goalId)
  const name = yield* lastingName(repo, "HEAD")
  return (yield* origin(repo, branch)) ?? (isGoalBranch(name) ? yield* noBase(branch) : name)
})
