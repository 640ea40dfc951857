/** What it means that a commit lacks some of what its work wrote. */
import { type Concern, concern } from "../model/Assurance.ts"
import { pathsOf } from "../model/change/Reading.ts"
import { isLockfile, packageFolders } from "../workspace/git/FileKinds.ts"
import type { Changes, LeftOut } from "../workspace/Workspace.ts"

const isInstalled = ({ path, reason }: LeftOut): boolean =>
  reason === "dependencies" || packageFolders([`${path}x`]).length > 0

/** A rule such as `build/` also hides a source folder of that name. */
const isRoutine = (file: LeftOut): boolean =>
  file.routine &&
  (isInstalled(file) ||
    !/(^|\/)(src|lib|app|pkg|internal)\/(.+\/)?(build|dist|out|logs?|te?mp|coverage|target)\//.test(file.path))

/** The new files that the checks first have to do without: what the agent wrote, and folders of build output. */
export const leftBehind = ({ leftOut = [] }: Changes): Record<"written" | "built", ReadonlyArray<string>> => {
  const made = leftOut.filter((file) => file.created && !isInstalled(file))
  return {
    written: pathsOf(made.filter((file) => !isRoutine(file))),
    built: pathsOf(
      made.filter((file) => isRoutine(file) && file.path.endsWith("/") && !file.path.endsWith(".egg-info/")),
    ),
  }
}

const whyLeftOut: Readonly<Record<LeftOut["reason"], string>> = {
  ignored: "git ignores it",
  nested: "it is a repository of its own",
  too_large: "it is too large",
  secret: "it looks like a secret",
  dependencies: "it is a folder of dependencies",
  local: "it was here before, and is not tracked",
}

export const leftOutConcerns = (changes: Changes, needsOutput: boolean): ReadonlyArray<Concern> => {
  // A library often ignores its lockfile, and any install writes that.
  const isUnwantedLock = ({ path, reason }: LeftOut): boolean => reason === "ignored" && isLockfile(path)
  const unusual = (changes.leftOut ?? []).filter((file) => !isRoutine(file) && !isUnwantedLock(file))
  const { built } = leftBehind(changes)
  return [
    ...[...Map.groupBy(unusual, ({ reason }) => reason)].map(([reason, files]) =>
      concern("left_out", pathsOf(files), `The turn wrote this, and the commit lacks it: ${whyLeftOut[reason]}.`),
    ),
    ...(needsOutput && built.length > 0
      ? [concern("left_out", built, "The checks need build output that they do not make, and that git ignores.")]
      : []),
  ]
}
