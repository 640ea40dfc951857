/** What has changed in the project folder since a time, for work that was done outside any turn. */
import { join } from "node:path"
import { Effect } from "effect"
import type { FileChange } from "../model/change/Roles.ts"
import { type Repo, decoded, git, shown } from "./Git.ts"
import * as Snapshot from "./Snapshot.ts"
import { type Steps, changedAfter } from "./Task.ts"
import * as Trees from "./Trees.ts"
import * as Trials from "./Trials.ts"

export const changesSince = Effect.fnUntraced(function* (repo: Repo, time: number): Steps<ReadonlyArray<FileChange>> {
  const { head, tree } = yield* Snapshot.take(repo)
  const until = `--until=${new Date(time).toISOString().replace(/\.\d+Z/, "Z")}`
  const base = head && ((yield* git(repo, ["rev-list", "-1", "--first-parent", until, head])) || head)
  const all = yield* Trees.diff(repo, base ?? (yield* Trees.edited(repo, undefined, [])), tree)
  const recent = yield* Effect.filter(all, ({ path }) => changedAfter(time, join(repo.top, decoded(path))))
  // With no commit to compare with, only the names are known.
  if (base === undefined) return recent.map(({ path }) => ({ path: shown(repo, path), before: "" }))
  return yield* Trials.files(repo, { before: yield* Trees.edited(repo, tree, Trees.reversed(recent)), after: tree })
})
