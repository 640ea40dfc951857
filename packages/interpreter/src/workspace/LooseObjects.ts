/** Reads a small object from its own file, where git puts each new one. That saves a process. */
import { Buffer } from "node:buffer"
import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { inflateSync } from "node:zlib"
import { Option } from "effect"
import type { Repo } from "./Git.ts"

const mostBytes = 256_000

const inflated = Option.liftThrowable((file: string): string =>
  statSync(file).size > mostBytes
    ? ""
    : inflateSync(readFileSync(file), { maxOutputLength: mostBytes }).toString("latin1"),
)

/** Raw. Undefined where git has to be asked: the object is packed, large, damaged or of another type. */
export const read = ({ commonDir }: Repo, type: "blob" | "tree", id: string): string | undefined => {
  if (!/^[\da-f]{40,}$/.test(id)) return undefined
  const whole = Option.getOrElse(inflated(join(commonDir, "objects", id.slice(0, 2), id.slice(2))), () => "")
  const content = whole.slice(whole.indexOf("\0") + 1)
  return whole.startsWith(`${type} ${content.length}\0`) ? content : undefined
}

const typeOfMode: Readonly<Record<string, string>> = { "40000": "tree", "160000": "commit" }

/** A tree's entries, as `git ls-tree` gives them. */
export const listing = (repo: Repo, tree: string): ReadonlyArray<string> | undefined => {
  const entries = read(repo, "tree", tree)?.matchAll(new RegExp(`(\\d+) ([^\\0]+)\\0(.{${tree.length / 2}})`, "gsy"))
  return (
    entries &&
    Array.from(entries, ([, mode = "", name, id = ""]) => {
      const hex = Buffer.from(id, "latin1").toString("hex")
      return `${mode.padStart(6, "0")} ${typeOfMode[mode] ?? "blob"} ${hex}\t${name}`
    })
  )
}
