/** Gathers the facts of a release and puts them to the machine. */
import { type Fault, Interpreter, InvalidInput, Machine } from "@loopx/core"
import { type Duration, Effect, type FileSystem, type Path, Schedule } from "effect"
import { machine } from "./machine.ts"
import { readManifest } from "./manifest.ts"
import { type Package, Sources } from "./Sources.ts"

/** The states, inputs and decisions of the release table. */
export type Types = Machine.TypesOf<typeof machine>
/** The services that the gate needs. */
export type Needs = Sources | FileSystem.FileSystem | Path.Path

/** A package, and the registry that it goes to. */
export interface Target {
  /** The folder of the package's package.json. */
  readonly dir: string
  /** Left out: the registry that `npm publish` would use. */
  readonly registry?: string | undefined
}

/** What a release is checked against. */
export interface CheckOptions extends Target {
  /** The version or tag that this release is for: `1.2.3`, `v1.2.3` or `refs/tags/v1.2.3`. */
  readonly expected?: string | undefined
  /** Demands the version's tag on the current commit, whether or not a version is expected. */
  readonly requireTag?: boolean | undefined
}

/** Which release to look for, and how patiently. */
export interface VerifyOptions extends Target {
  /** How long to keep asking, since a registry may take a while to list a new version. Default: ask once. */
  readonly wait?: Duration.Input | undefined
}

/** What the release table decided about a version. */
export interface Verdict {
  readonly name: string
  readonly version: string
  /** Null when the registry has none, or gave no answer. */
  readonly latest: string | null
  readonly state: Types["state"]
  readonly decision: Types["decision"]
  readonly rule: string
  readonly reason: string
  /** The next step, when the release did not pass. Otherwise empty. */
  readonly hint: string
  readonly warnings: ReadonlyArray<string>
}

/** The decisions that can be carried out for each input, and where each leaves the release. */
const outcomes: Readonly<Record<Types["input"]["_tag"], Partial<Record<Types["decision"], Types["state"]>>>> = {
  Check: { reject: "rejected", allow: "publishable" },
  Verify: { confirm: "published", wait: "publishable", unknown: "publishable" },
}

const judge = Effect.fnUntraced(function* (
  { manifest: { name, version } }: Package,
  from: Types["state"],
  input: Types["input"],
): Effect.fn.Return<Verdict, InvalidInput> {
  const { interpretation } = yield* Interpreter.interpret(machine, Machine.at(from), input)
  const { decision, rule, observation, next } = interpretation
  const state = outcomes[input._tag][decision]
  if (state === undefined)
    return yield* new InvalidInput({
      code: "impossible_decision",
      problem: `Rule "${rule}" of release decided "${decision}" on ${input._tag}, which cannot be carried out.`,
      hint: `Make the middleware decide ${Object.keys(outcomes[input._tag]).join(" or ")}.`,
    })
  const advice = (kind: "Hint" | "Warn") => next.filter(({ _tag }) => _tag === kind).map(({ text }) => text)
  const latest = input.listing._tag === "Listed" ? input.listing.latest : null
  const hint = advice("Hint").join(" ")
  return { name, version, latest, state, decision, rule, reason: observation, hint, warnings: advice("Warn") }
})

const open = ({ dir, registry }: Target) =>
  Effect.map(readManifest(dir), (manifest): Package => ({ dir, registry, manifest }))

/** Decides whether the package's version may be published. A rejection is a verdict, not a failure. */
export const check = Effect.fnUntraced(function* (
  options: CheckOptions,
): Effect.fn.Return<Verdict, InvalidInput | Fault, Needs> {
  const sources = yield* Sources
  const target = yield* open(options)
  const expected = (options.expected ?? "").trim().replace(/^(?:refs\/tags\/)?v?(?=\d)/, "")
  const requireTag = options.requireTag ?? false
  // Without a use for the tag, git need not even be installed.
  const tag = expected === "" && !requireTag ? "missing" : yield* sources.tag(target)
  const listing = yield* sources.listing(target)
  const { version } = target.manifest
  return yield* judge(target, "checking", { _tag: "Check", version, expected, requireTag, tag, listing })
})

/** Asks the registry whether the package's version is published. */
export const verify = Effect.fnUntraced(function* (
  options: VerifyOptions,
): Effect.fn.Return<Verdict, InvalidInput, Needs> {
  const sources = yield* Sources
  const target = yield* open(options)
  const ask = Effect.flatMap(sources.listing(target), (listing) =>
    judge(target, "publishable", { _tag: "Verify", version: target.manifest.version, listing }),
  )
  if (options.wait === undefined) return yield* ask
  return yield* Effect.repeat(ask, {
    until: ({ decision }) => decision === "confirm",
    schedule: Schedule.spaced("2 seconds").pipe(Schedule.upTo({ duration: options.wait })),
  })
})
