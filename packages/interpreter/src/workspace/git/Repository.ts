/** Finds the repository that holds a folder, or gives a folder outside git a private one. */
import { randomUUID } from "node:crypto"
import { readlinkSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { Effect, FileSystem, Predicate } from "effect"
import { Fault } from "@loopx/core"
import { isRunning } from "../../model/System.ts"
import * as Disk from "./Disk.ts"
import { generatedFolders } from "./FileKinds.ts"
import { type Repo, decoded, failure, git, raw, records, runIn, succeeds } from "./Git.ts"
import { type Steps, type Task, discard, exists, modifiedAt, onDisk, remove, withFolder } from "./Io.ts"

const scratchDir = (stateDir: string): string => join(stateDir, "workspace", "tmp")

/** Makes the state folder, hidden from git, and clears what killed runs left in it. */
export const prepareStateDir = Effect.fnUntraced(function* (stateDir: string): Steps<void> {
  const fs = yield* FileSystem.FileSystem
  const scratch = scratchDir(stateDir)
  yield* fs.makeDirectory(scratch, { recursive: true, mode: 0o700 })
  if (!(yield* exists(join(stateDir, ".gitignore")))) yield* fs.writeFileString(join(stateDir, ".gitignore"), "*\n")
  for (const name of yield* fs.readDirectory(scratch)) {
    const touched = yield* modifiedAt(join(scratch, name))
    if (touched !== undefined && Date.now() - touched > 3_600_000) yield* remove(join(scratch, name))
  }
})

/** Runs `use` with a path at which there is nothing yet, and nothing afterwards. */
export const withScratch = <A>(stateDir: string, use: (path: string) => Task<A>): Task<A> =>
  Effect.acquireUseRelease(
    onDisk(() => withFolder(join(scratchDir(stateDir), randomUUID()), 0o700)),
    use,
    (path) => Effect.ignore(discard(path)),
  )

const identity = { "user.name": "loopx", "user.email": "loopx@localhost" }

/** The repository around a folder. A folder that its repository ignores is outside git. */
export const find = Effect.fnUntraced(function* (folder: string, stateDir: string): Steps<Repo | "outside" | "no_git"> {
  const places = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix"]
  const found = yield* runIn(folder, ["rev-parse", "--path-format=absolute", ...places]).pipe(
    Effect.catchTag("PlatformError", (error) =>
      error.reason._tag === "NotFound" && error.reason.module === "ChildProcess"
        ? Effect.succeed(undefined)
        : Effect.fail(error),
    ),
  )
  if (found === undefined) return "no_git"
  if (/not a git repository/i.test(found.stderr)) return "outside"
  if (found.code !== 0) return yield* failure("rev-parse", found)
  // Git echoes an option that it does not know.
  if (found.stdout.startsWith("--")) {
    return yield* new Fault({
      code: "git_too_old",
      problem: "This git is too old.",
      hint: "Install git 2.34 or later.",
    })
  }
  const [top = "", gitDir = "", commonDir = "", prefix = ""] = decoded(found.stdout).split("\n")

  const storage = "^(core\\.(sharedrepository|fsync.*)|extensions\\.(refstorage|.*objectformat))$"
  const wanted = `^(user\\.(name|email)|commit\\.gpgsign)$|${storage}`
  const config = yield* runIn(folder, ["config", "-z", "--type=bool-or-str", "--get-regexp", wanted])
  const values = new Map(records(config.stdout).map((record) => [record.split("\n")[0], record.split("\n")[1]]))
  const repo: Repo = {
    top,
    gitDir,
    commonDir,
    prefix,
    stateDir: yield* FileSystem.FileSystem.use((fs) => Effect.orElseSucceed(fs.realPath(stateDir), () => stateDir)),
    shadow: false,
    signs: values.get("commit.gpgsign") === "true",
    isStandard: ![...values.keys()].some((name) => name?.match(storage)),
    settings: Object.entries(identity).flatMap(([name, value]) => (values.get(name) ? [] : [`${name}=${value}`])),
  }
  return prefix !== "" && (yield* succeeds(repo, ["check-ignore", "-q", "--", `./${prefix.slice(0, -1)}`]))
    ? "outside"
    : repo
})

/** Mostly the working trees' HEAD files settle it, and git need not be asked. */
const mayBeCheckedOut = ({ commonDir, isStandard }: Repo, ref: string): boolean =>
  !isStandard ||
  ["", ...Disk.namesIn(commonDir, "worktrees").map((name) => `worktrees/${name}/`)].some(
    (folder) => Disk.read(commonDir, `${folder}HEAD`)?.includes(raw(ref)) !== false,
  )

/** The working tree that has a branch checked out. Of several, it is the first: loopx's own come after the main one. */
export const checkoutOf = Effect.fnUntraced(function* (repo: Repo, ref: string): Steps<Repo | undefined> {
  if (!mayBeCheckedOut(repo, ref)) return undefined
  const trees = decoded(yield* git(repo, ["worktree", "list", "--porcelain"])).split("\n\n")
  const named = trees.find((tree) => tree.split("\n").includes(`branch ${ref}`))?.match(/^worktree (.+)/)?.[1]
  // Where the git folder lies apart from its files, git names that in their place.
  const folder = named === repo.commonDir ? dirname(repo.stateDir) : named
  const found = folder && (yield* exists(folder)) ? yield* find(folder, repo.stateDir) : undefined
  const isIt = typeof found === "object" && (folder === named || found.gitDir === repo.commonDir)
  return isIt ? found : undefined
})

/** The private repository of a folder outside git. It stores files byte for byte, whatever the owner's settings say. */
export const shadow = Effect.fnUntraced(function* (root: string, stateDir: string): Steps<Repo> {
  const fs = yield* FileSystem.FileSystem
  const gitDir = join(stateDir, "workspace", "shadow.git")
  if (!(yield* exists(gitDir))) {
    yield* withScratch(
      stateDir,
      Effect.fnUntraced(function* (folder) {
        const made = yield* runIn(root, ["init", "--quiet", "--bare", "--template=", folder])
        if (made.code !== 0) return yield* failure("init", made)
        yield* fs.makeDirectory(join(folder, "info"))
        yield* fs.writeFileString(join(folder, "info/exclude"), generatedFolders.map((name) => `${name}/\n`).join(""))
        yield* fs.writeFileString(join(folder, "info/attributes"), "* -text -filter -ident -working-tree-encoding\n")
        // Another process may have got there first.
        yield* Effect.ignore(fs.rename(folder, gitDir))
      }),
    )
  }
  const settings = Object.entries(identity).map(([name, value]) => `${name}=${value}`)
  return { top: root, gitDir, commonDir: gitDir, prefix: "", stateDir, shadow: true, signs: false, settings }
})

/** Runs a task that takes several steps in the repository while no other loopx process runs one. */
export const exclusively = <A>(repo: Repo, task: Task<A>): Task<A> => {
  const lock = join(repo.commonDir, "loopx.lock")
  const holder = (): string | undefined => Disk.orNothing(() => readlinkSync(lock))
  const claim = onDisk(() => {
    try {
      return (symlinkSync(String(process.pid), lock), true)
    } catch (error) {
      if (Predicate.hasProperty(error, "code") && error.code === "EEXIST") return false
      throw error
    }
  })
  const take = Effect.gen(function* () {
    while (!(yield* claim)) {
      const [pid, age] = [holder(), Date.now() - ((yield* modifiedAt(lock)) ?? Date.now())]
      // A dead holder's git gets a moment to finish.
      const stale = age > 120_000 || (age > 2_000 && !isRunning(Number(pid)))
      yield* stale && pid === holder() ? discard(lock) : Effect.interruptible(Effect.sleep(25))
    }
  })
  return Effect.acquireUseRelease(
    take,
    () => task,
    () => Effect.ignore(discard(lock)),
  )
}
