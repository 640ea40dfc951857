/** Where the release gate gets its facts: a package registry and a git repository. */
import { type Fault, Subprocess, Text } from "@loopx/core"
import { Context, Effect, FileSystem, Layer, Option, Schema, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import type { Listing, TagPlace } from "./machine.ts"
import type { Manifest } from "./manifest.ts"

/** A package as `Sources` is asked about it. */
export interface Package {
  readonly dir: string
  readonly manifest: Manifest
  /** Left out: the registry that `npm publish` would use. */
  readonly registry?: string | undefined
}

const output = (command: string, args: ReadonlyArray<string>, cwd: string) =>
  Effect.map(Stream.runCollect(Subprocess.lines({ command, args, cwd })), (events) =>
    events.flatMap((event) => (event.type === "line" && event.source === "stdout" ? [event.text] : [])).join("\n"),
  )

const decodeView = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Union([
      Schema.Struct({ error: Schema.Struct({ code: Schema.optional(Schema.String), summary: Schema.String }) }),
      Schema.Struct({
        versions: Schema.Union([Schema.String, Schema.Array(Schema.String)]),
        "dist-tags": Schema.Struct({ latest: Schema.optional(Schema.String) }),
      }),
    ]),
  ),
)

const unreachable = (reason: string): Listing => ({
  _tag: "Unreachable",
  reason: Text.oneLine(Text.redact(reason), 200),
})

const toListing = (printed: string): Listing => {
  const view = Option.getOrUndefined(decodeView(printed))
  if (view === undefined) return unreachable("npm printed no list of versions")
  if (!("error" in view)) {
    return { _tag: "Listed", latest: view["dist-tags"].latest ?? null, versions: [view.versions].flat() }
  }
  return view.error.code === "E404" ? { _tag: "Listed", latest: null, versions: [] } : unreachable(view.error.summary)
}

/** `npm view` ignores `publishConfig`, and lets a scope's registry win over `--registry`. */
const registryFlags = ({ manifest, registry }: Package): ReadonlyArray<string> => {
  const scopeKeys = manifest.name.startsWith("@") ? [`${manifest.name.split("/", 1).join("")}:registry`] : []
  return ["registry", ...scopeKeys].flatMap((key) => {
    const address = registry ?? manifest.publishConfig?.[key]
    return typeof address === "string" ? [`--${key}=${address}`] : []
  })
}

// npm does the asking, so that its settings for credentials, proxies and certificates all apply.
const askNpm = Effect.fnUntraced(
  function* (target: Package) {
    // With a cache, npm would answer from it when the registry is down.
    const cache = yield* (yield* FileSystem.FileSystem).makeTempDirectoryScoped({ prefix: "loopx-release-" })
    const flags = ["--json", `--cache=${cache}`, "--fetch-retries=0", "--fetch-timeout=20000", "--no-update-notifier"]
    const args = ["view", ...flags, ...registryFlags(target), `${target.manifest.name}@latest`, "versions", "dist-tags"]
    return toListing(yield* output("npm", args, target.dir))
  },
  Effect.scoped,
  Effect.timeout("40 seconds"),
  Effect.catch((error) => Effect.succeed(unreachable(error._tag === "TimeoutError" ? "it timed out" : error.message))),
)

const askGit = Effect.fnUntraced(function* ({ dir, manifest: { version } }: Package) {
  const commitOf = (ref: string) => output("git", ["rev-parse", "--quiet", "--verify", `${ref}^{commit}`], dir)
  const [head = "", ...tagged] = yield* Effect.forEach(
    ["HEAD", `refs/tags/v${version}`, `refs/tags/${version}`],
    commitOf,
  )
  const commits = tagged.filter((commit) => commit !== "")
  return commits.length === 0 ? "missing" : commits.includes(head) ? "head" : "elsewhere"
})

/** Where the gate gets its facts: the registry and the repository. */
export class Sources extends Context.Service<
  Sources,
  {
    readonly listing: (target: Package) => Effect.Effect<Listing>
    /** Where the tag `vX.Y.Z`, or `X.Y.Z`, points. */
    readonly tag: (target: Package) => Effect.Effect<TagPlace, Fault>
  }
>()("@loopx/guard/release/Sources") {
  /** Asks the `npm` and `git` programs. */
  static readonly layer: Layer.Layer<Sources, never, ChildProcessSpawner.ChildProcessSpawner | FileSystem.FileSystem> =
    Layer.effect(
      Sources,
      Effect.map(Effect.context<ChildProcessSpawner.ChildProcessSpawner | FileSystem.FileSystem>(), (platform) => ({
        listing: (target) => Effect.provideContext(askNpm(target), platform),
        tag: (target) => Effect.provideContext(askGit(target), platform),
      })),
    )
}
