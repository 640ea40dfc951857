/** What a goal's settings say about a change: what is protected, what is a test, and what is only the plan. */
import { posix } from "node:path"
import { type Reading, pathsOf, read } from "../model/change/Reading.ts"
import { type Conventions, type FileChange, roleOf, wordsOf } from "../model/change/Roles.ts"
import type { Goal } from "../model/Goal.ts"
import { followedFiles } from "../model/PlanRecord.ts"
import type { Todo } from "../model/Todo.ts"
import { isManifest, repaired, runsScripts } from "../workspace/protection/PackageScripts.ts"
import { forbids, protects } from "../workspace/protection/Globs.ts"
import type { Changes, Mode, Protection } from "../workspace/Workspace.ts"

const commandsOf = (goal: Goal, todo: Todo | undefined): ReadonlyArray<string> =>
  [todo?.validation_command, goal.validation_command, goal.acceptance_command].filter(
    (command) => command !== undefined,
  )

export const conventionsOf = (goal: Goal, todo: Todo | undefined): Conventions => {
  const globs = goal.test_paths ?? []
  const isIncluded = protects(globs.filter((glob) => !glob.startsWith("!")))
  const isExcluded = protects(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)))
  return {
    commands: commandsOf(goal, todo),
    saysTest: (path) => (isExcluded(path) ? false : isIncluded(path) || undefined),
  }
}

/** In a worktree every edit to a plan is the agent's. It would conflict, and once landed pass for the owner's. */
const ownersPlans = (goal: Goal, mode: Mode | undefined): ReadonlyArray<string> =>
  mode === "worktree" ? followedFiles(goal) : []

/** Agents tick their item by habit. That is undone as any protected change is, but it fails no attempt. */
export const excusingPlans = <A extends Changes>(goal: Goal, mode: Mode, changes: A): A => {
  const [isPlan, isProtected] = [protects(ownersPlans(goal, mode)), protects(goal.protect ?? [])]
  return { ...changes, violations: changes.violations.filter((path) => !isPlan(path) || isProtected(path)) }
}

export const protectionOf = (goal: Goal, todo: Todo | undefined, mode?: Mode): Protection => {
  const conventions = conventionsOf(goal, todo)
  return {
    globs: [...(goal.protect ?? []), ...(todo?.merges ? [] : ownersPlans(goal, mode))],
    commands: conventions.commands,
    allowed: todo?.allowed_paths,
    frozen: goal.freeze_tests ? (path) => roleOf(path, conventions) === "test" : undefined,
  }
}

const planFilesOf = ({ plan_file, plans = [] }: Goal): ReadonlyArray<string> =>
  [plan_file, ...plans.map(({ file }) => file)].filter((file) => file !== undefined)

const isPlanOf =
  (goal: Goal) =>
  (path: string): boolean =>
    planFilesOf(goal).some((file) => `${path}/`.startsWith(`${posix.normalize(file).replace(/\/$/, "")}/`))

export const readingOf = (goal: Goal, todo: Todo, files: ReadonlyArray<FileChange>): Reading => {
  const reading = read(files, conventionsOf(goal, todo), isPlanOf(goal))
  const isAllowed = protects(todo.allowed_paths ?? [])
  return { ...reading, disarming: reading.disarming.filter((path) => !isAllowed(path)) }
}

/** The references of a claim that could show work. The plan, and the project as a whole, were there before it. */
export const showingWork = (goal: Goal, cwd: string, references: ReadonlyArray<string> = []): ReadonlyArray<string> =>
  references.filter((reference) => {
    const path = posix.relative(cwd, posix.resolve(cwd, reference.replace(/(:[\d:-]+|#.*)$/, "")))
    return !/^(\.\.\/?)*$/.test(path) && !isPlanOf(goal)(path)
  })

/** The protected paths that a question names, letter for letter. */
export const protectedIn = (goal: Goal, todo: Todo, question: string): ReadonlyArray<string> => {
  const protection = protectionOf(goal, todo)
  const isForbidden = forbids(protection)
  const paths = wordsOf(question.replace(/[.,:?!]+(\s|$)/g, " ")).filter((word) => /\w[./]|^\.\w/.test(word))
  return paths.filter(
    (path) =>
      isForbidden(path, true) ||
      (isManifest(path) && runsScripts(protection.commands) && /\bscripts?\b/.test(question)),
  )
}

/** The protected paths and scripts among changes that no turn has watched. */
export const violationsIn = (goal: Goal, todo: Todo, files: ReadonlyArray<FileChange>): ReadonlyArray<string> => {
  const protection = protectionOf(goal, todo)
  const [isForbidden, isAllowed] = [forbids(protection), protects(todo.allowed_paths ?? [])]
  const changesScript = ({ path, before, after }: FileChange): boolean =>
    path === "package.json" && !isAllowed(path) && repaired(protection.commands, before ?? "", after) !== undefined
  return pathsOf(files.filter((file) => isForbidden(file.path, file.before !== undefined) || changesScript(file)))
}
