/** Installs loopx's hook into a host's settings file, and uninstalls it. */
import { Fault, InvalidInput, Text } from "@loopx/core"
import { Effect, FileSystem, type PlatformError } from "effect"
import { dirname } from "node:path"
import type { HookHost } from "../hook/wiring.ts"
import { type InstallScope, programs, settingsPath } from "./programs.ts"
import { hookCommand, loopxOnPath, Self } from "./self.ts"
import * as Settings from "./settings.ts"

export interface Target {
  readonly host: HookHost
  readonly scope: InstallScope
  readonly dryRun: boolean
}

export interface Outcome {
  readonly host: HookHost
  readonly scope: InstallScope
  readonly file: string
  readonly changed: boolean
  /** What the host still needs from its user. */
  readonly next_steps: ReadonlyArray<string>
}

const fileFault =
  (file: string) =>
  (cause: PlatformError.PlatformError): Fault =>
    new Fault({
      code: "settings_inaccessible",
      problem: `Could not use ${file}: ${cause.reason.description ?? cause.reason._tag}.`,
      hint: "Check that it is a file, and that you may read and write it and its folder.",
      cause,
    })

const byteOrderMark = "\uFEFF"

/** A host's settings, checked, and without a byte order mark. A missing file is an empty one. */
export const readHostSettings = Effect.fnUntraced(function* (host: HookHost, file: string) {
  const fs = yield* FileSystem.FileSystem
  const bytes = yield* fs.readFile(file).pipe(
    Effect.catchReason("PlatformError", "NotFound", () => Effect.succeed(new Uint8Array())),
    Effect.mapError(fileFault(file)),
  )
  const notUtf8 = new InvalidInput({
    code: "bad_settings",
    problem: `${file} is not UTF-8 text.`,
    hint: "The file was left as it is. Save it as UTF-8 and try again.",
  })
  if (Text.encodingOf(bytes) !== "utf-8") return yield* notUtf8
  const whole = yield* Effect.try({
    try: () => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes),
    catch: () => notUtf8,
  })
  const mark = whole.startsWith(byteOrderMark) ? byteOrderMark : ""
  const text = whole.slice(mark.length)
  yield* Settings.check(host, file, text)
  return { mark, text }
})

/** Replaces the file in one step, with its permissions, and behind a link if it is one. An emptied file is removed. */
const writeSettings = Effect.fnUntraced(function* (file: string, text: string) {
  const fs = yield* FileSystem.FileSystem
  const exists = yield* fs.exists(file)
  const real = exists ? yield* fs.realPath(file) : file
  const isLink = yield* Effect.isSuccess(fs.readLink(file))
  if (/^\s*\{\s*\}\s*$/.test(text) && !isLink) return yield* fs.remove(file)
  if (isLink && !exists) return yield* fs.writeFileString(file, text)
  if (exists) yield* fs.access(real, { writable: true })
  const draft = `${real}.${process.pid}.tmp`
  yield* fs.makeDirectory(dirname(real), { recursive: true })
  yield* Effect.gen(function* () {
    const mode = exists ? (yield* fs.stat(real)).mode : undefined
    yield* fs.writeFileString(draft, text, { mode })
    if (mode !== undefined) yield* fs.chmod(draft, mode)
    yield* fs.rename(draft, real)
  }).pipe(Effect.onError(() => Effect.ignore(fs.remove(draft))))
})

const edit = Effect.fnUntraced(function* ({ host, scope, dryRun }: Target, change: (text: string) => string) {
  const file = settingsPath(host, scope, process.cwd())
  const { mark, text } = yield* readHostSettings(host, file)
  const after = change(text)
  // Codex ignores a file that starts with a byte order mark, and the hook in it too.
  const edited = (host === "codex" && Settings.installedHooks(after).length > 0 ? "" : mark) + after
  const changed = edited !== mark + text
  if (changed && !dryRun) yield* Effect.mapError(writeSettings(file, edited), fileFault(file))
  return { host, scope, file, changed }
})

const approvals = ({ host, scope }: Target): ReadonlyArray<string> => [
  ...(host !== "claude" && scope === "project"
    ? [`Trust this folder when ${programs[host].title} asks: it reads a project's hooks only then.`]
    : []),
  ...(host === "codex"
    ? ["Start Codex, open /hooks and approve loopx's hooks. Until then it skips them without a word."]
    : [`Restart ${programs[host].title} if it is running.`]),
]

export const install = Effect.fnUntraced(function* (
  target: Target,
): Effect.fn.Return<Outcome, InvalidInput | Fault, FileSystem.FileSystem> {
  // A project's settings are shared, so they name no path of this machine where that can be avoided.
  const portable = target.scope === "project" && (yield* loopxOnPath) === (yield* Self).at(-1)
  const command = portable ? `loopx hook ${target.host}` : yield* hookCommand(target.host)
  const outcome = yield* edit(target, (text) => Settings.withHook(target.host, text, command))
  const local =
    "The hook names loopx by its path on this machine. Before you commit the file, put loopx on the PATH and install again."
  return { ...outcome, next_steps: [...approvals(target), ...(target.scope === "project" && !portable ? [local] : [])] }
})

export const uninstall = (target: Target): Effect.Effect<Outcome, InvalidInput | Fault, FileSystem.FileSystem> =>
  Effect.map(edit(target, Settings.withoutHook), (outcome) => ({ ...outcome, next_steps: [] }))
