/** Reading a plan from a file, from a Backlog.md folder or from standard input, up to a size. */
import {
  createReadStream,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { basename, dirname, extname, isAbsolute, join, relative, resolve, sep } from "node:path"
import { Effect, Option, Predicate } from "effect"
import { Fault, InvalidInput } from "@loopx/core"
import { type Source, limits } from "../model/plan/Reading.ts"
import { reasonOf } from "../model/System.ts"

const mostBeside = 20

const causes: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EACCES: "permission is denied",
}

/** It stops a little above the limit on a plan, which the reader states, to keep an endless input out of memory. */
const bytesOf = async (stream: AsyncIterable<Uint8Array>): Promise<Uint8Array> => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of stream) {
    chunks.push(chunk)
    if ((size += chunk.length) > limits.bytes) break
  }
  return Buffer.concat(chunks)
}

/** A run reads its plan before every turn, and a stream takes many times as long as one call. */
const bytesAt = async (path: string): Promise<Uint8Array> =>
  statSync(path).size <= limits.bytes ? readFileSync(path) : bytesOf(createReadStream(path))

const namesIn = (folder: string): ReadonlyArray<string> =>
  Option.getOrElse(Option.liftThrowable(() => readdirSync(folder).toSorted())(), () => [])

/** A path from the project folder, or the whole path of a file outside it. */
const fromRoot = (root: string, path: string): string => {
  const inside = relative(root, path)
  return inside.split(sep)[0] === ".." || isAbsolute(inside) ? path : inside.replaceAll(sep, "/") || "."
}

/** In the project folder itself, most documents have nothing to do with the plan. */
const besideOf = (root: string, path: string): ReadonlyArray<string> => {
  const folder = dirname(path)
  if (isAbsolute(fromRoot(root, folder))) return []
  const related = /^(specs?|contracts|design|requirements|proposal|prd|plan|progress|architecture|agents?)\b/i
  const isRelated = (name: string) => related.test(name) && /^[^.]*$|\.(md|txt)$/i.test(name)
  const isOwnFolder = folder !== root && basename(path).toLowerCase() === "tasks.md"
  return namesIn(folder)
    .filter((name) => name !== basename(path) && (isRelated(name) || (isOwnFolder && /\.md$/i.test(name))))
    .slice(0, mostBeside)
    .map((name) => fromRoot(root, join(folder, name)))
}

const fileAt = async (path: string, name: string, root: string): Promise<Source> => ({
  name,
  file: fromRoot(root, path),
  files: [{ name, bytes: await bytesAt(path) }],
  modifiedAt: statSync(path).mtimeMs,
  beside: besideOf(root, path),
})

const folderAt = async (path: string, name: string, root: string): Promise<Source> => {
  const names = namesIn(path)
  const single = ["tasks.md", "tasks.json", "issues.jsonl"].find((each) => names.includes(each))
  if (single) return fileAt(join(path, single), join(name, single), root)
  if (names.includes("tasks") && statSync(join(path, "tasks")).isDirectory())
    return folderAt(join(path, "tasks"), join(name, "tasks"), root)
  const files: Array<Source["files"][number]> = []
  let modifiedAt = statSync(path).mtimeMs
  for (const folder of basename(path) === "tasks" ? [".", "../completed", "../archive/tasks"] : ["."]) {
    for (const each of namesIn(join(path, folder)).filter((file) => /\.md$/i.test(file))) {
      const bytes = await bytesAt(join(path, folder, each))
      modifiedAt = Math.max(modifiedAt, statSync(join(path, folder, each)).mtimeMs)
      const moved = folder === "." ? undefined : folder === "../completed" ? "completed" : "archived"
      files.push({ name: join(name, folder, each), bytes, moved })
    }
  }
  return { name, file: fromRoot(root, path), files, modifiedAt, isFolder: true }
}

/** Reads a plan's file or folder. `name` is a path from `from`, or "-" for standard input. `root` is the project folder. */
export const open = (name: string, root: string, from = "."): Effect.Effect<Source, InvalidInput> =>
  Effect.tryPromise({
    try: async () => {
      const unnamed = async (label: string, stream: AsyncIterable<Uint8Array>): Promise<Source> => ({
        name: label,
        files: [{ name: label, bytes: await bytesOf(stream) }],
      })
      if (name === "-") return unnamed("standard input", process.stdin)
      const given = resolve(from, name)
      const kind = statSync(given)
      if (!kind.isFile() && !kind.isDirectory()) return unnamed(name, createReadStream(given))
      const source = await (kind.isFile() ? fileAt : folderAt)(realpathSync(given), name, realpathSync(root))
      return { ...source, isGone: (file: string) => !existsSync(resolve(root, file)) }
    },
    catch: (error) =>
      new InvalidInput({
        code: "unreadable_file",
        problem: `Cannot read ${name}: ${(Predicate.hasProperty(error, "code") && causes[String(error.code)]) || String(error)}.`,
        hint: "Name a plan's file or folder, or - for standard input.",
      }),
  })

/** Keeps an agent's plan in the state folder, where the owner can edit it and nothing of theirs is in the way. */
export const keep = (
  root: string,
  stem: string,
  { name, files }: Source,
): Effect.Effect<{ readonly path: string; readonly file: string }, Fault> =>
  Effect.try({
    try: () => {
      const folder = join(realpathSync(root), ".loopx", "plans")
      mkdirSync(folder, { recursive: true })
      const taken = new Set(namesIn(folder))
      let kept = stem + extname(name)
      for (let number = 2; taken.has(kept); number++) kept = `${stem}-${number}${extname(name)}`
      writeFileSync(join(folder, kept), files[0]?.bytes ?? "", { flag: "wx" })
      return { path: join(folder, kept), file: `.loopx/plans/${kept}` }
    },
    catch: (error) =>
      new Fault({
        code: "unwritable_file",
        problem: `Cannot keep the agent's plan in .loopx/plans: ${reasonOf(error)}`,
        hint: "Make room on the disk or correct the folder's permissions, then run again.",
      }),
  })
