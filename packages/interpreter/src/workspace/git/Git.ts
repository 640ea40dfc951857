/**
 * Runs git. Input and output are *raw* strings, one character for each byte, because a file's name need not be UTF-8.
 * `decoded` and `raw` convert at the edges.
 */
import { Buffer } from "node:buffer"
import { join, posix } from "node:path"
import { Effect, Stream } from "effect"
import { ChildProcess } from "effect/process"
import { Fault, Text } from "@loopx/core"
import { modifiedAt, remove, type Steps, type Task } from "./Io.ts"
import { type Command, Launcher, type Output } from "./Launcher.ts"

/** One working tree of a repository. */
export interface Repo {
  readonly top: string
  readonly gitDir: string
  readonly commonDir: string
  /** The project folder's path below `top`: empty, or ending in a slash. */
  readonly prefix: string
  readonly stateDir: string
  /** Whether this is loopx's own repository for a folder outside git. */
  readonly shadow: boolean
  /** Whether this is a worktree of loopx's own. */
  readonly owned?: boolean
  /** Whether the owner has git sign commits. */
  readonly signs: boolean
  /** No setting changes how git stores objects, refs and the index, so loopx may go straight to their files. */
  readonly isStandard?: boolean
  /** Settings, as `name=value`, for every command. */
  readonly settings: ReadonlyArray<string>
}

export interface Options {
  readonly stdin?: string
  readonly env?: Readonly<Record<string, string>>
  /** An index file to use in place of the owner's. */
  readonly index?: string | undefined
  /** Output past this many bytes is dropped. */
  readonly limit?: number
  readonly hooks?: boolean
  /** A lock file made after this time, and left lying, is taken to be a dead turn's. */
  readonly locksSince?: number | undefined
}

export type { Output }

export const decoded = (bytes: string): string => Buffer.from(bytes, "latin1").toString()
export const raw = (text: string): string => Buffer.from(text).toString("latin1")
export const records = (output: string): ReadonlyArray<string> => output.split("\0").slice(0, -1)
export const terminated = (items: ReadonlyArray<string>): string => items.map((item) => `${item}\0`).join("")

/** A raw path from the top of the repository, as people see it: from the project folder. */
export const shown = (repo: Repo, path: string): string =>
  repo.prefix === "" ? decoded(path) : posix.relative(`/${repo.prefix}`, `/${decoded(path)}`)

/** As `shown`, and a folder keeps its slash. */
export const shownPlace = (repo: Repo, path: string): string =>
  shown(repo, path).replace(/\/?$/, path.endsWith("/") ? "/" : "")

export const projectFolder = (repo: Repo): string => join(repo.top, repo.prefix.slice(0, -1))

/** How the name begins under which an agent's own git commands run, and which the reflog then shows. */
export const agentMark = "loopx agent "

const environment = {
  // Set when loopx runs inside a git hook, where they would point every command at the wrong files.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
  GIT_LITERAL_PATHSPECS: undefined,
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  LC_ALL: "C",
}

const settings = [
  "core.quotePath=false",
  "core.safecrlf=false",
  "core.splitIndex=false",
  "core.ignoreStat=false",
  "submodule.recurse=false",
  "rerere.enabled=false",
  "maintenance.auto=false",
  "i18n.commitEncoding=UTF-8",
  "i18n.logOutputEncoding=UTF-8",
]

const collect = <E>(bytes: Stream.Stream<Uint8Array, E>, limit: number): Effect.Effect<string, E> =>
  Stream.runFold(
    bytes,
    () => "",
    (text, chunk) => (text.length > limit ? text : text + Buffer.from(chunk).toString("latin1")),
  )

/** Commands that end soon, and leave no process behind. */
const quickCommands = new Set(
  `cat-file check-ignore checkout cherry-pick commit-tree config diff-tree for-each-ref hash-object log ls-files
  ls-tree merge-base read-tree reset rev-list rev-parse status symbolic-ref update-index update-ref
  write-tree`.split(/\s+/),
)

const isQuick = (args: ReadonlyArray<string>, { hooks, limit }: Options): boolean =>
  (!hooks || args[0] === "rev-parse") &&
  limit === undefined &&
  !args.includes("-S") &&
  quickCommands.has(args.find((arg, at) => arg !== "-c" && args[at - 1] !== "-c") ?? "")

const spawned = Effect.fnUntraced(function* ({ cwd, words, env, stdin }: Command, limit = Infinity) {
  const child = yield* ChildProcess.make("git", words.slice(1), {
    cwd,
    env,
    extendEnv: true,
    stdin: stdin ? "pipe" : "ignore",
    forceKillAfter: "2 seconds",
  })
  // Git may fail before it has read its input, and what it says then matters more than the broken pipe.
  const input = Stream.succeed(Buffer.from(stdin ?? "", "latin1"))
  if (stdin) yield* Effect.forkScoped(Effect.ignore(Stream.run(input, child.stdin)))
  const [stdout, stderr, code] = yield* Effect.all(
    [collect(child.stdout, limit), collect(child.stderr, 100_000), child.exitCode],
    { concurrency: "unbounded" },
  )
  // What outlives git, such as a credential cache, is meant to.
  yield* Effect.asVoid(child.unref)
  return { code, stdout, stderr }
}, Effect.scoped)

const noAnswer: Output = { code: 124, stdout: "", stderr: "it gave no answer in 10 minutes" }

/** Runs git in a folder, and lets it find the repository. */
export const runIn = Effect.fnUntraced(
  function* (cwd: string, args: ReadonlyArray<string>, options: Options = {}): Steps<Output> {
    const all = options.hooks ? settings : [...settings, "core.hooksPath=/dev/null"]
    const words = ["git", ...all.flatMap((setting) => ["-c", setting]), ...args]
    // An agent may run loopx, and what loopx does then is not the agent's doing.
    const unmarked = process.env.GIT_COMMITTER_NAME?.startsWith(agentMark) && { GIT_COMMITTER_NAME: undefined }
    const env = { ...environment, ...unmarked, GIT_INDEX_FILE: options.index, ...options.env }
    const command = { cwd, words, env, stdin: options.stdin }
    const launched = isQuick(args, options) ? yield* (yield* Launcher)(command) : undefined
    const output = launched ?? (yield* spawned(command, options.limit))
    return { ...output, stderr: decoded(output.stderr) }
  },
  Effect.timeoutOrElse({ duration: "10 minutes", orElse: () => Effect.succeed(noAnswer) }),
)

export const staleLockMs = 5_000

export const isOwnLock = (repo: Repo, lock: string): boolean =>
  /\/refs\/(heads\/)?loopx\//.test(lock) ||
  lock.startsWith(`${repo.stateDir}/`) ||
  ((repo.owned === true || repo.top.startsWith(`${repo.stateDir}/`)) && lock.startsWith(`${repo.gitDir}/`))

/** Runs git, waiting for others' locks and clearing those that a killed run left. The caller judges the exit code. */
export const attempt = Effect.fnUntraced(function* (
  repo: Repo,
  args: ReadonlyArray<string>,
  options: Options = {},
): Steps<Output> {
  // Named outright, so that a damaged worktree can never send a command up into the owner's checkout.
  const env = { GIT_DIR: repo.gitDir, GIT_WORK_TREE: repo.top, ...options.env }
  const configured = [...repo.settings.flatMap((setting) => ["-c", setting]), ...args]
  for (let tries = 1; ; tries++) {
    const output = yield* runIn(repo.top, configured, { ...options, env })
    const lock = /^(?!remote:).*Unable to create '(.+\.lock)': File exists/m.exec(output.stderr)?.[1]
    if (output.code === 0 || lock === undefined || tries === 100) return output
    const madeAt = yield* modifiedAt(lock)
    if (madeAt === undefined || Date.now() - madeAt < staleLockMs) yield* Effect.sleep(Math.min(20 * tries, 250))
    else if (isOwnLock(repo, lock) || madeAt >= (options.locksSince ?? Infinity)) yield* remove(lock)
    else return output
  }
})

export const reason = (output: Output): string => Text.oneLine(Text.redact(output.stderr), 600)

export const failure = (command: string | undefined, output: Output): Fault =>
  new Fault({
    code: "git_failed",
    problem: `git ${command} failed: ${reason(output)}`,
    hint: "Put right what git names, then try again.",
  })

/** Git's output without the last line end, or a fault. */
export const git = (repo: Repo, args: ReadonlyArray<string>, options?: Options): Task<string> =>
  Effect.flatMap(attempt(repo, args, options), (output) =>
    output.code === 0 ? Effect.succeed(output.stdout.replace(/\n$/, "")) : Effect.fail(failure(args[0], output)),
  )

export const succeeds = (repo: Repo, args: ReadonlyArray<string>, options?: Options): Task<boolean> =>
  Effect.map(attempt(repo, args, options), (output) => output.code === 0)

/** Git's answer, or nothing where it has none. */
export const ask = (repo: Repo, ...args: ReadonlyArray<string>): Task<string | undefined> =>
  Effect.map(attempt(repo, args), ({ code, stdout }) => (code === 0 && decoded(stdout).trim()) || undefined)
