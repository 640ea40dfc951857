/** What `loopx doctor` says about each host: present, which version, hooks installed and trusted. */
import { ProcessHost } from "@loopx/core"
import { PiHost } from "@loopx/pi-adapter"
import { Effect, FileSystem } from "effect"
import { isAbsolute } from "node:path"
import { hookEvents, type HookHost, hookHosts } from "../hook/wiring.ts"
import { type Check, isOlder } from "../maintenance/check.ts"
import type { Platform } from "../shell/platform.ts"
import { readSetup } from "./codexServer.ts"
import { readHostSettings } from "./install.ts"
import { openCodeProgram, programs, scopes, settingsPath } from "./programs.ts"
import { bubblewrap } from "./Sandbox.ts"
import { loopxOnPath } from "./self.ts"
import { installedHooks, isOurs, turnsHooksOff } from "./settings.ts"

/** Nothing about a host makes loopx itself unusable, so the worst is a warning. */
type Finding = Omit<Check, "name">

const ok = (message: string): Finding => ({ status: "ok", message, hint: "" })
const warning = (message: string, hint: string): Finding => ({ status: "warning", message, hint })

const versionFinding = (version: string, tested: string, install: string): Finding =>
  isOlder(version, tested)
    ? warning(
        `Version ${version} is older than ${tested}, which loopx is tested with.`,
        `Update it with \`${install}\`.`,
      )
    : ok(`Version ${version}.`)

/**
 * A hook that cannot start lets every call through, and the host hardly mentions it. A project's settings may come
 * from anyone, so the command's programs are looked up and never run.
 */
const canStart = Effect.fnUntraced(function* (command: string) {
  const fs = yield* FileSystem.FileSystem
  const words = (command.match(/(?:'[^']*'|\\.|[^\s'])+/g) ?? []).map((word) =>
    word.replace(/'([^']*)'|\\(.)/g, "$1$2"),
  )
  if (words[0] === "loopx") return (yield* loopxOnPath) !== undefined
  const found = yield* Effect.forEach(words.filter(isAbsolute), (path) => Effect.isSuccess(fs.access(path)))
  return found.every(Boolean)
})

const codexTrust = Effect.fnUntraced(function* (project: string) {
  const ours = (yield* readSetup("codex", project)).hooks.filter(({ command }) => isOurs(command))
  if (ours.length === 0) {
    return warning(
      "Installed, but Codex does not load them.",
      "Start Codex here and trust the folder, then open /hooks.",
    )
  }
  const running = ours.every(({ enabled, trustStatus }) => enabled && ["trusted", "managed"].includes(trustStatus))
  return running
    ? undefined
    : warning("Installed, but not trusted, so Codex skips them.", "Approve them in Codex's /hooks.")
})

const hookFinding = Effect.fnUntraced(
  function* (host: HookHost, project: string) {
    const places = yield* Effect.forEach(scopes, (scope) => {
      const file = settingsPath(host, scope, project)
      return Effect.map(readHostSettings(host, file), ({ text }) => ({ scope, file, text }))
    })
    const installed = places.find(({ text }) => installedHooks(text).length > 0)
    if (installed === undefined) {
      return warning(
        "Not installed, so sessions that you start yourself are not guarded.",
        `Run \`loopx install ${host}\`.`,
      )
    }
    const { scope, file, text } = installed
    const hooks = installedHooks(text)
    const again = `Run \`loopx install ${host} --scope ${scope}\`.`
    const missing = hookEvents[host].filter((event) => !hooks.some((hook) => hook.event === event && hook.matchesAll))
    if (missing.length > 0) return warning(`${file} lacks the hook for ${missing.join(", ")}.`, again)
    for (const command of new Set(hooks.map((hook) => hook.command))) {
      if (!(yield* canStart(command))) return warning(`The hook in ${file} names a loopx that is not there.`, again)
    }
    const switchedOff = places.find((place) => turnsHooksOff(place.text))
    if (switchedOff) return warning(`${switchedOff.file} turns all hooks off.`, "Remove that setting.")
    if (host === "codex") return (yield* codexTrust(project)) ?? ok(`Installed in ${file}, and trusted.`)
    return ok(`Installed in ${file}.`)
  },
  Effect.catch(({ problem, hint }) => Effect.succeed(warning(problem, hint))),
)

const checkHost = (
  name: string,
  { install, tested }: { readonly install: string; readonly tested: string },
  more: Effect.Effect<ReadonlyArray<Check>, never, Platform>,
): Effect.Effect<ReadonlyArray<Check>, never, Platform> =>
  Effect.matchEffect(ProcessHost.version(name, install), {
    onFailure: ({ code, problem, hint }) =>
      Effect.succeed([{ name, ...warning(code === "host_missing" ? "Not installed." : problem, hint) }]),
    onSuccess: (version) =>
      Effect.map(more, (rest) => [{ name, ...versionFinding(version, tested, install) }, ...rest]),
  })

/** For the project in the working directory. It never fails, and changes none of the hosts' settings. */
export const hostChecks: Effect.Effect<ReadonlyArray<Check>, never, Platform> = Effect.suspend(() =>
  Effect.all(
    [
      checkHost("pi", { install: PiHost.install, tested: "1.10.0" }, Effect.succeed([])),
      ...hookHosts.map((host) =>
        checkHost(
          host,
          programs[host],
          Effect.map(hookFinding(host, process.cwd()), (finding) => [{ name: `${host} hooks`, ...finding }]),
        ),
      ),
      checkHost("opencode", openCodeProgram, Effect.succeed([])),
      Effect.match(bubblewrap, {
        onFailure: ({ problem, hint }) => [{ name: "sandbox", ...warning(problem, hint) }],
        onSuccess: (path) => [{ name: "sandbox", ...ok(`--sandbox can confine agents, with ${path}.`) }],
      }),
    ],
    { concurrency: "unbounded" },
  ),
).pipe(Effect.map((checks) => checks.flat()))
