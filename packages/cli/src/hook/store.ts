/** The hooks' state: a folder for each session, in it a file for each agent, changed under a lock. */
import { type AckReply, restoreState, type State } from "@loopx/guard"
import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { homeIn } from "../home.ts"
import { field, listOf, parseJson, textField } from "./payload.ts"
import { type HookHost, turnFolderVariable } from "./wiring.ts"

export interface KnownCall {
  readonly id: string
  /** Of its tool and arguments. */
  readonly hash: string
  readonly at: number
  readonly tool?: string
  /** The size of the conversation then, in tokens, where a compaction shows only in that. */
  readonly context?: number | undefined
  readonly status: "running" | "settled" | "denied"
}

export interface Session {
  guard: State
  cwd: string
  /** The latest calls, oldest first. */
  calls: ReadonlyArray<KnownCall>
  /** Why the guard gave up, until the host has been stopped. Empty otherwise. */
  stop: string
  /** The answer to a `loop_ack` that the MCP server has yet to pass on. */
  ack: AckReply | undefined
}

const isKnownCall = (value: unknown): value is KnownCall =>
  ["id", "hash", "status"].every((name) => textField(value, name)) && typeof field(value, "at") === "number"

const restore = (saved: unknown): Session => {
  const ack = field(saved, "ack")
  const text = textField(ack, "text")
  return {
    guard: restoreState(field(saved, "guard")),
    cwd: textField(saved, "cwd") ?? "",
    calls: listOf(field(saved, "calls")).filter(isKnownCall),
    stop: textField(saved, "stop") ?? "",
    ack: text === undefined ? undefined : { acknowledged: field(ack, "acknowledged") === true, text },
  }
}

/** FNV-1a. Loading `node:crypto` would cost more than the rest of the hook. */
export const hashText = (text: string): string => {
  let value = 0x811c9dc5
  for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), 0x01000193)
  return (value >>> 0).toString(36)
}

/** Ids come from outside, so they reach a path only as plain characters. */
const fileName = (id: string): string => `${id.replace(/[^\w-]/g, "").slice(0, 64)}-${hashText(id)}`

const root = (): string => join(process.env[turnFolderVariable] || homeIn(process.env), "hooks")

export const sessionFolder = (host: HookHost, session: string): string => join(root(), `${host}-${fileName(session)}`)

export const stateFile = (folder: string, agent: string | undefined): string =>
  join(folder, `${agent === undefined ? "main" : fileName(agent)}.json`)

const attempt = <A>(action: () => A): A | undefined => {
  try {
    return action()
  } catch {
    return undefined
  }
}

const changedAt = (path: string): number | undefined => attempt(() => statSync(path).mtimeMs)
const namesIn = (folder: string): ReadonlyArray<string> => attempt(() => readdirSync(folder)) ?? []

/** A hook holds the lock for milliseconds. One that is older than this belongs to a hook that was killed. */
const abandonedAfterMillis = 5000

const lock = (path: string): void => {
  const pause = new Int32Array(new SharedArrayBuffer(4))
  const deadline = Date.now() + 3 * abandonedAfterMillis
  while (Date.now() < deadline) {
    try {
      return mkdirSync(path)
    } catch (error) {
      const code = field(error, "code")
      if (code === "ENOENT") mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
      else if (code !== "EEXIST") throw error
      else if (Math.abs(Date.now() - (changedAt(path) ?? Date.now())) > abandonedAfterMillis)
        attempt(() => rmdirSync(path))
      else Atomics.wait(pause, 0, 0, 2)
    }
  }
  throw new Error(`${path} stayed locked`)
}

export const read = (file: string): Session => restore(parseJson(attempt(() => readFileSync(file, "utf8")) ?? ""))

/** Lets `change` edit one agent's state, with every other hook of that agent waiting its turn. */
export const update = <A>(file: string, change: (session: Session) => A): A => {
  lock(`${file}.lock`)
  try {
    const session = read(file)
    const result = change(session)
    writeFileSync(`${file}.new`, JSON.stringify(session), { mode: 0o600 })
    renameSync(`${file}.new`, file)
    return result
  } finally {
    attempt(() => rmdirSync(`${file}.lock`))
  }
}

export const remove = (path: string): void => rmSync(path, { recursive: true, force: true })

const keptMillis = 2 * 24 * 60 * 60 * 1000

/** Removes what hosts left behind that were killed before they could say that their session had ended. */
export const sweep = (): void => {
  for (const name of namesIn(root())) {
    const folder = join(root(), name)
    if (Date.now() - (changedAt(folder) ?? Date.now()) > keptMillis) attempt(() => remove(folder))
  }
}

/** Every agent's file, the latest first. */
export const stateFiles = (): ReadonlyArray<string> =>
  namesIn(root())
    .flatMap((folder) => namesIn(join(root(), folder)).map((name) => join(root(), folder, name)))
    .filter((file) => file.endsWith(".json"))
    .map((file) => ({ file, at: changedAt(file) ?? 0 }))
    .sort((a, b) => b.at - a.at)
    .map(({ file }) => file)
