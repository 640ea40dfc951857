/** Reads and writes git's objects. A new one has a small file of its own, and going straight to that saves a process. */
import { Buffer } from "node:buffer"
import { createHash } from "node:crypto"
import { existsSync, readFileSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { deflateSync, inflateSync } from "node:zlib"
import { Effect } from "effect"
import { orNothing, writeVia } from "./Disk.ts"
import { type Repo, attempt, git } from "./Git.ts"
import type { Task } from "./Io.ts"

type Type = "blob" | "tree" | "commit"

const fileOf = ({ commonDir }: Repo, id: string): string => join(commonDir, "objects", id.slice(0, 2), id.slice(2))

const mostBytes = 256_000

/** A turn asks for the same commit many times. */
let last = { file: "", whole: "" }

/** Raw. Undefined where git has to be asked: the object is packed, large, damaged or of another type. */
export const readLoose = (repo: Repo, type: Type, id: string): string | undefined => {
  const file = fileOf(repo, id)
  const size = /^[\da-f]{40,}$/.test(id) ? orNothing(() => statSync(file).size) : undefined
  if (size === undefined || size > mostBytes) return undefined
  const inflate = (): string => inflateSync(readFileSync(file), { maxOutputLength: mostBytes }).toString("latin1")
  if (last.file !== file) last = { file, whole: orNothing(inflate) ?? "" }
  const content = last.whole.slice(last.whole.indexOf("\0") + 1)
  return last.whole.startsWith(`${type} ${content.length}\0`) ? content : undefined
}

/** Raw. Undefined where there is no such object, or it is longer than `limit`. */
export const read = (repo: Repo, type: Type, name: string, limit = Infinity): Task<string | undefined> =>
  Effect.suspend(() => {
    const loose = readLoose(repo, type, name)
    if (loose !== undefined) return Effect.succeed(loose)
    return Effect.map(attempt(repo, ["cat-file", type, name], limit < Infinity ? { limit } : {}), ({ code, stdout }) =>
      code === 0 && stdout.length <= limit ? stdout : undefined,
    )
  })

/** Stores raw content, and gives its id. */
export const write = (repo: Repo, type: Type, content: string): Task<string> =>
  Effect.suspend(() => {
    const whole = Buffer.from(`${type} ${content.length}\0${content}`, "latin1")
    const id = createHash("sha1").update(whole).digest("hex")
    const file = fileOf(repo, id)
    // Under this name, `git fsck` overlooks what a kill leaves and `git gc` removes it.
    const draft = join(dirname(file), `tmp_obj_${process.pid}`)
    return repo.isStandard && !existsSync(file) && writeVia(draft, file, deflateSync(whole), { mode: 0o444 })
      ? Effect.succeed(id)
      : git(repo, ["hash-object", "-w", "-t", type, "--stdin"], { stdin: content })
  })
