/** The goal's branch: switching to it, finding its tip, and moving it forward while others try the same. */
import { join } from "node:path"
import { Effect } from "effect"
import { Fault, Refused } from "@loopx/core"
import { type Options, type Output, type Repo, attempt, failure, git, reason, succeeds } from "../git/Git.ts"
import { type Steps, type Task, exists } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"
import * as Repository from "../git/Repository.ts"
import * as Trees from "../git/Trees.ts"
import * as Ledger from "../recovery/Ledger.ts"
import * as Metadata from "../recovery/Metadata.ts"
import * as Base from "./Base.ts"
import { vettedTip } from "./MovedBranches.ts"

export interface Branch {
  readonly repo: Repo
  readonly goalId: string
  readonly remote?: string | undefined
  /** Where it starts. Default: HEAD. */
  readonly base?: string | undefined
  /** For moving another local branch than the goal's. */
  readonly name?: string | undefined
}

const nameOf = ({ name, goalId }: Branch): string => name ?? Refs.branchName(goalId)

const operations = [
  ["rebase-merge", "rebase"],
  ["rebase-apply/applying", "am"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
] as const

/** The git command that was begun in this working tree and not finished. */
export const operationInProgress = Effect.fnUntraced(function* (repo: Repo): Steps<string | undefined> {
  for (const [marker, command] of operations) {
    const isInTable = /^(CHERRY_PICK|REVERT)_HEAD$/.test(marker) && Refs.areInTable(repo)
    const isThere = isInTable
      ? succeeds(repo, ["rev-parse", "-q", "--verify", marker])
      : exists(join(repo.gitDir, marker))
    if (yield* isThere) return command
  }
  return undefined
})

/** `then` ends the hint. */
export const requireNoOperation = Effect.fnUntraced(function* (repo: Repo, then: string): Steps<void> {
  const operation = yield* operationInProgress(repo)
  if (operation === undefined) return
  return yield* new Refused({
    code: "git_operation_in_progress",
    problem: `A git ${operation} is in progress in ${repo.top}.`,
    hint: `Finish it or run \`git ${operation} --abort\`, ${then}.`,
  })
})

/** Puts HEAD back on a commit, and on `branch` if one is named. The files stay as they are, and nothing is staged. */
export const putHeadBack = Effect.fnUntraced(function* (
  repo: Repo,
  { head, branch }: { readonly head?: string | undefined; readonly branch?: string | undefined },
  options?: Options,
): Steps<void> {
  const ref = branch === undefined ? "HEAD" : `refs/heads/${branch}`
  yield* git(
    repo,
    ["update-ref", "--no-deref", "-m", "loopx: put back", ...(head ? [ref, head] : ["-d", ref])],
    options,
  )
  if (branch !== undefined) yield* git(repo, ["symbolic-ref", "HEAD", ref], options)
  yield* git(repo, ["reset", "--quiet"], options)
})

const unavailable = (goalId: string, output: Output): Refused =>
  new Refused({
    code: "branch_unavailable",
    problem: `Could not use the branch ${Refs.branchName(goalId)}: ${reason(output)}`,
    hint: "Clear away what git names, or use --no-commit to work in place.",
  })

/** Checks the branch out, making it at HEAD if need be. */
export const switchTo = Effect.fnUntraced(function* ({ repo, goalId }: Branch): Steps<void> {
  const isNew = (yield* Refs.readOne(repo, Refs.branchRef(goalId))) === undefined
  const how = isNew ? ["--no-track", "-b"] : ["--no-overwrite-ignore"]
  const output = yield* attempt(repo, ["checkout", "--quiet", ...how, Refs.branchName(goalId), "--"])
  if (output.code !== 0) return yield* unavailable(goalId, output)
})

/** The local branch's commit, and the working tree that has it checked out. */
export const local = Effect.fnUntraced(function* (branch: Branch): Steps<{
  readonly tip: string | undefined
  readonly checkout: Repo | undefined
}> {
  const ref = `refs/heads/${nameOf(branch)}`
  return { tip: yield* Refs.readOne(branch.repo, ref), checkout: yield* Repository.checkoutOf(branch.repo, ref) }
})

const advanceLocal = Effect.fnUntraced(function* (
  branch: Branch,
  from: string | undefined,
  to: string,
): Steps<boolean> {
  const { repo, goalId } = branch
  const name = nameOf(branch)
  const { tip, checkout } = yield* local(branch)
  if (tip !== from) return false
  if (checkout === undefined) {
    // The reflog tells an agent's moves of the goal's branch, so it has one whatever the owner's settings say.
    const flags = branch.name === undefined ? ["--create-reflog"] : []
    const output = yield* attempt(repo, ["update-ref", ...flags, "-m", "loopx", `refs/heads/${name}`, to, from ?? ""])
    if (output.code === 0) return true
    if ((yield* local(branch)).tip !== from) return false
    return yield* from === undefined ? unavailable(goalId, output) : failure("update-ref", output)
  }
  // The end of a turn would take the new commit for the agent's.
  if (Date.now() < ((yield* Ledger.agentUntil(Ledger.branchHome(repo.stateDir))) ?? 0)) {
    return yield* new Refused({
      code: "workspace_busy",
      problem: `A turn is running on ${name} in ${checkout.top}.`,
      hint: "Wait for it to end, or settle it, then try again.",
    })
  }
  const flags = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"]
  const edits = from === undefined ? [] : yield* Trees.diff(checkout, from, to)
  const replaced = Metadata.measure(checkout, Trees.pathsOf(edits))
  const output = yield* attempt(checkout, ["merge", ...flags, "--no-verify-signatures", to])
  // Git writes each file anew, which would open a private one to others.
  if (output.code === 0) return yield* Effect.as(Metadata.apply(checkout, edits, {}, replaced), true)
  if ((yield* local(branch)).tip !== from) return false
  return yield* new Refused({
    code: "checkout_in_the_way",
    problem: `${name} is checked out in ${checkout.top}, and cannot move forward there: ${reason(output)}`,
    hint: "Commit or stash that work, or switch that folder to another branch, then try again.",
  })
})

const unreachable = (remote: string, output: Output): Fault =>
  new Fault({
    code: "remote_failed",
    problem: `Could not exchange commits with the git remote: ${reason(output)}`,
    hint: `Check that git can fetch from and push to ${remote.includes("@") ? "it" : remote} without asking for a password.`,
  })

/** Fetches one ref to another name. False where the remote has no such ref. */
export const fetch = Effect.fnUntraced(function* (repo: Repo, remote: string, ref: string, to: string): Steps<boolean> {
  const args = ["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap=", "--", remote]
  for (let tries = 1; ; tries++) {
    const output = yield* attempt(repo, [...args, `+${ref}:${to}`])
    if (output.code === 0) return true
    if (/couldn't find remote ref/i.test(output.stderr)) return false
    // Another process here may be fetching the same ref, or be half-way through making its worktree.
    if (tries === 10 || !/lock ref|update local ref|bad object|worktrees/.test(output.stderr)) {
      return yield* unreachable(remote, output)
    }
    yield* Effect.sleep(20 * tries)
  }
})

/** The owner's pre-push hook runs: it guards what leaves the machine, and Git LFS needs it. */
export const push = (repo: Repo, remote: string, ...args: ReadonlyArray<string>): Task<Output> =>
  attempt(repo, ["push", "--quiet", "--no-follow-tags", ...args.slice(0, -1), "--", remote, ...args.slice(-1)], {
    hooks: true,
  })

/** Lets the local branch follow the remote's, where that loses nothing. */
const follow = Effect.fnUntraced(function* (branch: Branch, to: string): Steps<void> {
  const from = yield* Refs.readOne(branch.repo, Refs.branchRef(branch.goalId))
  if (from === to || (from !== undefined && !(yield* Refs.contains(branch.repo, to, from)))) return
  yield* Effect.catchTag(
    Repository.exclusively(branch.repo, advanceLocal(branch, from, to)),
    "Refused",
    () => Effect.void,
  )
})

/** The branch's commit. With a remote, it is the remote's. */
export const tip = Effect.fnUntraced(function* (branch: Branch): Steps<string | undefined> {
  const { repo, goalId, remote } = branch
  if (remote === undefined) return yield* vettedTip(repo, goalId, nameOf(branch))
  const fetched = Refs.privateRef(goalId, "remote")
  return (yield* fetch(repo, remote, Refs.branchRef(goalId), fetched)) ? yield* Refs.readOne(repo, fetched) : undefined
})

/** Moves the branch to a descendant of `from`. False when it is no longer at `from`. */
export const advance = Effect.fnUntraced(function* (
  branch: Branch,
  from: string | undefined,
  to: string,
): Steps<boolean> {
  const { repo, goalId, remote } = branch
  if (remote === undefined) return yield* Repository.exclusively(repo, advanceLocal(branch, from, to))
  const ref = Refs.branchRef(goalId)
  for (let tries = 1; ; tries++) {
    const output = yield* push(repo, remote, `--force-with-lease=${ref}:${from ?? ""}`, `${to}:${ref}`)
    if (output.code === 0) return yield* Effect.as(follow(branch, to), true)
    if ((yield* tip(branch)) !== from) return false
    if (tries === 5 || !/lock/.test(output.stderr)) return yield* unreachable(remote, output)
    yield* Effect.sleep(100 * tries)
  }
})

/** The tip of the branch, which is made at its base if there is none. */
export const ensure = Effect.fnUntraced(function* (branch: Branch): Steps<string> {
  const { repo, goalId, remote, base } = branch
  for (;;) {
    const found = yield* tip(branch)
    if (found !== undefined)
      return yield* remote === undefined ? Effect.succeed(found) : Effect.as(follow(branch, found), found)
    const first = (yield* Refs.readOne(repo, Refs.branchRef(goalId))) ?? (yield* Base.commitOf(repo, base ?? "HEAD"))
    if (yield* advance(branch, undefined, first)) return first
  }
})
