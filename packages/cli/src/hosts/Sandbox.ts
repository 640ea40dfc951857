/** `--sandbox`: confines agents, and the commands that run their code, with bubblewrap. */
import { Fault, InvalidInput, Subprocess, Text } from "@loopx/core"
import { Effect, FileSystem, Layer, Queue } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { existsSync, mkdirSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import { hashText } from "../hook/store.ts"
import { turnFolderVariable } from "../hook/wiring.ts"
import { loopxHome, variable } from "../shell/environment.ts"
import { answerOf } from "../shell/program.ts"
import type { Services } from "./programs.ts"
import { mountsFor } from "./sandbox/mounts.ts"
import { credentials, needsOfHosts } from "./sandbox/needs.ts"
import { type Address, bridge, isLoopback, openNetwork, parseAddress, proxyPort } from "./sandbox/network.ts"
import { scratchFolder, Self } from "./self.ts"

/** What the sandbox allows beyond the workspace and what the host needs. */
export interface SandboxOptions {
  /** Addresses: `HOST`, `*.DOMAIN`, or either with `:PORT`. Without a port, 80 and 443. */
  readonly allow?: ReadonlyArray<string> | undefined
  /** Files and folders that may be read and written. */
  readonly write?: ReadonlyArray<string> | undefined
}

/** Root would otherwise keep the right to undo the mounts. */
const isolation = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]

const refuse = (problem: string, hint: string): InvalidInput =>
  new InvalidInput({ code: "sandbox_unavailable", problem, hint })

/** The path of a bubblewrap that has just confined a program. */
export const bubblewrap: Effect.Effect<string, InvalidInput, ChildProcessSpawner.ChildProcessSpawner> = Effect.gen(
  function* () {
    if (process.platform !== "linux") {
      return yield* refuse("The sandbox needs Linux.", "Run loopx in a Linux container or virtual machine.")
    }
    const trial = `bwrap=$(command -v bwrap) || exit 127; echo "$bwrap"; exec "$bwrap" "$@" /bin/sh -c :`
    const args = ["-c", trial, "sh", ...isolation, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    const { code, stdout, stderr } = yield* Effect.mapError(answerOf({ command: "/bin/sh", args, cwd: "/" }), (fault) =>
      refuse(fault.problem, fault.hint),
    )
    if (code === 0 && stdout[0] !== undefined) return stdout[0]
    return yield* code === 127
      ? refuse(
          "The sandbox needs bubblewrap, which is not on the PATH.",
          "Install it, as with `apt install bubblewrap`.",
        )
      : refuse(
          `bubblewrap cannot confine a program here: ${Text.oneLine(stderr.join(" "), 200)}.`,
          "Allow unprivileged user namespaces, which containers and Ubuntu's AppArmor often forbid.",
        )
  },
)

const addressOf = (text: string): Effect.Effect<Address, InvalidInput> => {
  const address = parseAddress(text)
  if (address !== undefined && (address.port !== undefined || !isLoopback(address.host))) return Effect.succeed(address)
  return new InvalidInput({
    code: "invalid_address",
    problem: `The sandbox cannot allow ${Text.oneLine(text)}.`,
    hint: "Write it as example.com, *.example.com or example.com:8443. A local server needs its port, as in localhost:5432.",
  })
}

const pathOf = (text: string): Effect.Effect<string, InvalidInput> => {
  const path = resolve(text.replace(/^~(?=\/|$)/, homedir()))
  if (text !== "" && existsSync(path)) return Effect.succeed(path)
  return new InvalidInput({
    code: "no_such_file",
    problem: `The sandbox cannot allow writes to "${text}", which is not there.`,
    hint: "Create it first.",
  })
}

/** Agents report to the store, and PostgreSQL's client knows no proxy. */
const storeAddresses = Effect.flatMap(
  variable("LOOPX_DATABASE_URL"),
  (given = ""): Effect.Effect<ReadonlyArray<Address>, InvalidInput> => {
    const url = URL.parse(given)
    if (url === null) return Effect.succeed([])
    if (isLoopback(url.hostname)) return Effect.succeed([{ host: url.hostname, port: Number(url.port || 5432) }])
    return refuse(
      "From the sandbox, an agent can reach PostgreSQL only on localhost.",
      "Lead a local port to the server, as with `ssh -L`, and name that in LOOPX_DATABASE_URL.",
    )
  },
)

const proxyUrl = `http://127.0.0.1:${proxyPort}`

const variablesFor = (cache: string): Readonly<Record<string, string>> => ({
  ...Object.fromEntries(
    Object.entries({
      HTTP_PROXY: proxyUrl,
      HTTPS_PROXY: proxyUrl,
      ALL_PROXY: proxyUrl,
      NO_PROXY: "localhost,127.0.0.1,::1",
    }).flatMap(([name, value]) => [
      [name, value],
      [name.toLowerCase(), value],
    ]),
  ),
  NODE_USE_ENV_PROXY: "1",
  TMPDIR: "/tmp",
  // What an agent leaves in the owner's caches would later run unconfined.
  XDG_CACHE_HOME: cache,
  npm_config_cache: join(cache, "npm"),
})

/** `project` names the caches. `onRefusal` hears of each address that was refused, once. */
export const layer = <R = never>(
  options: SandboxOptions,
  project: string,
  onRefusal: (address: string) => Effect.Effect<void, never, R>,
): Layer.Layer<never, InvalidInput, Services | R> =>
  Layer.effect(
    Subprocess.Confinement,
    Effect.gen(function* () {
      const allowed = [...(yield* Effect.forEach(options.allow ?? [], addressOf)), ...(yield* storeAddresses)]
      const writable = yield* Effect.forEach(options.write ?? [], pathOf)
      const [program, self, fs] = [yield* bubblewrap, yield* Self, yield* FileSystem.FileSystem]
      const [hosts, home] = [needsOfHosts(), yield* loopxHome]
      const hidden = [
        ...credentials(home),
        ...[...hosts.values()].flatMap(({ folders, files }) => [...folders, ...files]),
      ]
      const cache = join(home, "sandbox-caches", hashText(project))

      const refused = new Set<string>()
      const refusals = yield* Queue.unbounded<string>()
      const noteRefusal = (address: string): void => {
        if (refused.size < 50 && refused.size < refused.add(address).size) Queue.offerUnsafe(refusals, address)
      }
      yield* Effect.forkScoped(Effect.forever(Effect.flatMap(Queue.take(refusals), onRefusal)))

      const confine: Subprocess.Confine = Effect.fnUntraced(function* (given) {
        const { command, args, cwd, env = {} } = given
        const { folders = [], files = [], addresses = [] } = hosts.get(given.host ?? "") ?? {}
        const scratch = yield* Effect.provideService(scratchFolder, FileSystem.FileSystem, fs)
        const [temporary, sockets] = [join(scratch, "tmp"), join(scratch, "net")]
        const mounts = yield* Effect.try({
          try: () => {
            for (const folder of [temporary, sockets, cache, ...folders])
              mkdirSync(folder, { recursive: true, mode: 0o700 })
            const reporting =
              given.host === undefined ? [] : [env.LOOPX_STATE_DIR ?? [], env[turnFolderVariable] ?? []].flat()
            const environment = Object.values({ ...process.env, ...env }).flatMap((value) => value ?? [])
            return mountsFor({
              writable: [cwd, cache, ...reporting, ...folders, ...files, ...writable],
              // Its hooks and settings would run unconfined. A check has no business in the store.
              readOnly: [join(cwd, ".git"), ...(given.host === undefined ? [join(cwd, ".loopx")] : [])],
              hidden,
              temporary,
              mentions: [command, ...args, cwd, project, scratch, ...self, ...environment],
            })
          },
          catch: (cause) =>
            new Fault({
              code: "sandbox_failed",
              problem: `Could not prepare the sandbox: ${String(cause)}.`,
              hint: "Check that this folder may be written.",
              cause,
            }),
        })
        yield* openNetwork(sockets, [...allowed, ...addresses.flatMap((one) => parseAddress(one) ?? [])], noteRefusal)
        const inside = [process.execPath, "--no-warnings", "-e", bridge, "--", sockets, command, ...args]
        return {
          ...given,
          // bubblewrap would end at SIGTERM, and take the program along before its time to stop.
          command: "/bin/sh",
          args: [
            "-c",
            'trap "" TERM; exec "$@"',
            "sh",
            program,
            ...isolation,
            ...mounts,
            "--ro-bind",
            sockets,
            sockets,
            "--chdir",
            resolve(cwd),
            "--",
            ...inside,
          ],
          env: { ...env, ...variablesFor(cache) },
        }
      })
      return confine
    }),
  )
