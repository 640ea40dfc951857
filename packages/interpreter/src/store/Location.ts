/** Where a project keeps its state: the `.loopx` folder, found from anywhere inside the project or a worktree of it. */
import { chmodSync, closeSync, existsSync, mkdirSync, openSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"

/** Where a project and its state are. */
export interface Location {
  /** The project folder. */
  readonly root: string
  readonly stateDir: string
}

export const databaseFile = ({ stateDir }: Location): string => join(stateDir, "state.db")

export const at = (root: string): Location => ({ root, stateDir: join(root, ".loopx") })

// The Python LoopX has a `.loopx` folder too, so the folder alone says nothing. With PostgreSQL there is no database file.
const marker = "project"

export const exists = (location: Location): boolean =>
  existsSync(databaseFile(location)) || existsSync(join(location.stateDir, marker))

/** The main checkout of the linked worktree whose `.git` file this is. */
const mainCheckoutOf = (gitFile: string): string | undefined => {
  const gitDir = resolve(
    dirname(gitFile),
    readFileSync(gitFile, "utf8")
      .replace(/^gitdir:/, "")
      .trim(),
  )
  if (!existsSync(join(gitDir, "commondir"))) return undefined
  const common = resolve(gitDir, readFileSync(join(gitDir, "commondir"), "utf8").trim())
  return basename(common) === ".git" ? dirname(common) : undefined
}

/**
 * The nearest project at or above a folder. The search ends at the top of the repository that holds the folder.
 * With `orTop`, that top counts as a project, as it does in a fresh clone whose goals are in a shared database.
 */
export const find = (start: string, orTop = false): Location | undefined => {
  for (let folder = start; ; folder = dirname(folder)) {
    const git = statSync(join(folder, ".git"), { throwIfNoEntry: false })
    if (exists(at(folder)) || (orTop && git?.isDirectory())) return at(folder)
    const main = git?.isFile() ? mainCheckoutOf(join(folder, ".git")) : undefined
    const twin = main === undefined || main === folder ? undefined : find(join(main, relative(folder, start)), orTop)
    if (twin || git?.isDirectory() || dirname(folder) === folder) return twin
  }
}

/** Makes the state folder, private to the user and ignored by git. */
export const create = (location: Location, withDatabase: boolean): void => {
  const { stateDir } = location
  mkdirSync(stateDir, { recursive: true, mode: 0o700 })
  chmodSync(stateDir, 0o700)
  if (!existsSync(join(stateDir, ".gitignore"))) writeFileSync(join(stateDir, ".gitignore"), "*\n")
  // SQLite gives its side files the permissions of this one.
  closeSync(openSync(withDatabase ? databaseFile(location) : join(stateDir, marker), "a", 0o600))
}
