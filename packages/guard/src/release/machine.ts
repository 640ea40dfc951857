/** The release gate's rule table: whether a version may be published, and whether it then was. */
import { Machine } from "@loopx/core"
import { Schema } from "effect"

/** What the registry said about the package. One that it has never seen is `Listed` with no versions. */
export const Listing = Schema.TaggedUnion({
  Listed: { latest: Schema.NullOr(Schema.String), versions: Schema.Array(Schema.String) },
  Unreachable: { reason: Schema.String },
})
export type Listing = typeof Listing.Type

/** Where the version's git tag points. */
export const TagPlace = Schema.Literals(["head", "elsewhere", "missing"])
export type TagPlace = typeof TagPlace.Type

const Input = Schema.TaggedUnion({
  Check: {
    version: Schema.String,
    /** The version that the tag or the person asked for. Empty when nobody named one. */
    expected: Schema.String,
    requireTag: Schema.Boolean,
    tag: TagPlace,
    listing: Listing,
  },
  Verify: { version: Schema.String, listing: Listing },
})

/** Advice for the caller: what to do about a refusal, or what to be wary of. */
const Advice = Schema.TaggedUnion({ Hint: { text: Schema.String }, Warn: { text: Schema.String } })
type Advice = typeof Advice.Type

interface Facts {
  readonly version: string
  readonly listing: Listing
}

const isPlainVersion = (version: string): boolean => /^(?:0|[1-9]\d*)\.(?:0|[1-9]\d*)\.(?:0|[1-9]\d*)$/.test(version)

const isListed = ({ version, listing }: Facts): boolean =>
  listing._tag === "Listed" && (listing.latest === version || listing.versions.includes(version))

const outageWarning = ({ version, listing }: Facts): ReadonlyArray<Advice> =>
  listing._tag === "Unreachable"
    ? [{ _tag: "Warn", text: `The registry gave no answer (${listing.reason}), so ${version} was not looked up.` }]
    : []

const hint = (facts: Facts, text: string): ReadonlyArray<Advice> => [{ _tag: "Hint", text }, ...outageWarning(facts)]

const raiseVersion = "Raise the version in package.json: a registry takes each version once."

/** The release table. */
export const machine = Machine.make({
  name: "release",
  summary: "Whether a package's version may be published, and whether it then was.",
  states: {
    checking: "Nothing is decided yet.",
    publishable: "No rule stands against publishing this version.",
    published: "The registry lists this version.",
    rejected: "This version must not be published.",
  },
  initial: Machine.at("checking"),
  input: Input,
  decision: Schema.Literals(["reject", "allow", "confirm", "wait", "unknown", "ignore"]),
  effect: Advice,
  rules: (rule) => [
    rule("not-semver", {
      from: "checking",
      on: "Check",
      when: ({ input }) => !isPlainVersion(input.version),
      to: "rejected",
      decision: "reject",
      because: "The version is not of the form X.Y.Z.",
      observe: ({ input }) => `The version "${input.version}" is not of the form X.Y.Z.`,
      next: ({ input }) => hint(input, "Set three plain numbers, such as 1.4.0, in package.json."),
    }),
    rule("version-drift", {
      from: "checking",
      on: "Check",
      when: ({ input }) => input.expected !== "" && input.expected !== input.version,
      to: "rejected",
      decision: "reject",
      because: "The manifest's version is not the one that was asked for.",
      observe: ({ input }) => `The release is for ${input.expected}, but package.json says ${input.version}.`,
      next: ({ input }) => hint(input, "Correct whichever is wrong, and tag the commit that has the right version."),
    }),
    rule("already-published", {
      from: "checking",
      on: "Check",
      when: ({ input }) => input.listing._tag === "Listed" && input.listing.latest === input.version,
      to: "rejected",
      decision: "reject",
      because: "The version is the registry's latest.",
      observe: ({ input }) => `${input.version} is already published.`,
      next: ({ input }) => hint(input, raiseVersion),
    }),
    rule("published-earlier", {
      from: "checking",
      on: "Check",
      when: ({ input }) => isListed(input),
      to: "rejected",
      decision: "reject",
      because: "The registry has the version, though not as its latest.",
      observe: ({ input }) => `${input.version} is already published, though it is not the latest.`,
      next: ({ input }) => hint(input, raiseVersion),
    }),
    rule("untagged", {
      from: "checking",
      on: "Check",
      when: ({ input }) => (input.expected !== "" || input.requireTag) && input.tag === "missing",
      to: "rejected",
      decision: "reject",
      because: "A version was named or a tag is required, and the version has no git tag.",
      observe: ({ input }) => `There is no git tag v${input.version}.`,
      next: ({ input }) => hint(input, `Run \`git tag v${input.version}\`, or \`git fetch --tags\` if it exists.`),
    }),
    rule("tag-elsewhere", {
      from: "checking",
      on: "Check",
      when: ({ input }) => input.requireTag && input.tag === "elsewhere",
      to: "rejected",
      decision: "reject",
      because: "A tag is required, and it is not on the commit being released.",
      observe: ({ input }) => `The tag of ${input.version} is on another commit than this one.`,
      next: ({ input }) => hint(input, "Check out the tag, and release from there."),
    }),
    rule("registry-unreachable", {
      from: "checking",
      on: "Check",
      when: ({ input }) => input.listing._tag === "Unreachable",
      to: "publishable",
      decision: "allow",
      because: "The local rules hold. A registry that gives no answer only earns a warning.",
      observe: ({ input }) => `${input.version} may be published, as far as can be told without the registry.`,
      next: ({ input }) => outageWarning(input),
    }),
    rule("publishable", {
      from: "checking",
      on: "Check",
      to: "publishable",
      decision: "allow",
      because: "The version is well formed, agreed on and new.",
      observe: ({ input }) => `${input.version} may be published.`,
    }),
    rule("published", {
      from: "publishable",
      on: "Verify",
      when: ({ input }) => isListed(input),
      to: "published",
      decision: "confirm",
      because: "The registry lists the version.",
      observe: ({ input }) => `${input.version} is published.`,
    }),
    rule("unverified", {
      from: "publishable",
      on: "Verify",
      when: ({ input }) => input.listing._tag === "Unreachable",
      decision: "unknown",
      because: "The registry gave no answer, which says nothing either way.",
      observe: ({ input }) => `It is not known whether ${input.version} is published.`,
      next: ({ input }) => hint(input, "Verify again when the registry answers."),
    }),
    rule("not-published", {
      from: "publishable",
      on: "Verify",
      decision: "wait",
      because: "The registry does not list the version.",
      observe: ({ input }) => `The registry does not list ${input.version}.`,
      next: ({ input }) => hint(input, "Publish it, or allow the registry time with --wait."),
    }),
  ],
  otherwise: { decision: "ignore", because: "A release is checked once, and verified only after it passed." },
  invariants: [
    {
      name: "A release is checked once, and published only after it was publishable.",
      holds: (after, before) =>
        after.state === before.state ||
        (after.state === "published" ? before.state === "publishable" : before.state === "checking"),
    },
    {
      name: "A registry failure is a warning, and never confirms or rejects a release by itself.",
      holds: ({ interpretation: { input, decision, rule, next } }) =>
        input.listing._tag !== "Unreachable" ||
        decision === "ignore" ||
        (next.some(({ _tag }) => _tag === "Warn") &&
          !["published", "not-published", "already-published", "published-earlier"].includes(rule)),
    },
    {
      name: "With no version named and no tag required, the tag is not checked.",
      holds: ({ interpretation: { input, rule } }) =>
        input._tag !== "Check" ||
        input.expected !== "" ||
        input.requireTag ||
        !["untagged", "tag-elsewhere"].includes(rule),
    },
    {
      name: "When a tag is required, only the tagged commit is publishable.",
      holds: ({ interpretation: { input, decision } }) =>
        input._tag !== "Check" || decision !== "allow" || !input.requireTag || input.tag === "head",
    },
    {
      name: "A version that the registry lists is never allowed again.",
      holds: ({ interpretation: { input, decision } }) => decision !== "allow" || !isListed(input),
    },
  ],
})
