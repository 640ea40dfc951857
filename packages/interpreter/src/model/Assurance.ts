/** What loopx found out about a change beside its grade: the proof, the concerns and the review. */
import { Schema } from "effect"
import { Text } from "@loopx/core"
import { listed } from "./Words.ts"

/** What would notice if the change were taken away. */
export const Proof = Schema.Literals(["owner_check", "new_tests", "none"])
export type Proof = typeof Proof.Type

/** In the order in which they need reading. */
export const ConcernKind = Schema.Literals([
  "tests_removed",
  "check_config",
  "hollow_tests",
  "stub",
  "no_change",
  "left_out",
  "unreviewed",
  "review_note",
  "new_dependency",
  "old_tests_fail",
])

/** Something that a careful person would want pointed out. `detail` is a sentence. */
export const Concern = Schema.Struct({ kind: ConcernKind, paths: Schema.Array(Schema.String), detail: Schema.String })
export type Concern = typeof Concern.Type

/** What the reviewer said. With `approved`, the findings are remarks. */
export const Review = Schema.Struct({
  verdict: Schema.Literals(["approved", "rejected", "none"]),
  findings: Schema.Array(Schema.String),
})
export type Review = typeof Review.Type

/** The fields that a delivered turn and its todo share. */
export const assuranceFields = { proof: Schema.optional(Proof), concerns: Schema.optional(Schema.Array(Concern)) }

const mostPaths = 50

export const concern = (kind: Concern["kind"], paths: ReadonlyArray<string>, detail: string): Concern => ({
  kind,
  paths: paths.slice(0, mostPaths),
  detail: Text.oneLine(Text.redact(detail), 600),
})

/** Lower needs reading sooner. No concern at all comes last. */
export const urgencyOf = (concerns: ReadonlyArray<Concern> = []): number =>
  Math.min(ConcernKind.literals.length, ...concerns.map(({ kind }) => ConcernKind.literals.indexOf(kind)))

export const byUrgency = (concerns: ReadonlyArray<Concern>): ReadonlyArray<Concern> =>
  concerns.toSorted((a, b) => urgencyOf([a]) - urgencyOf([b]))

export const proofMeanings: Readonly<Record<Proof, string>> = {
  owner_check: "your check failed before the change and passes with it",
  new_tests: "its tests fail without the rest of the change",
  none: "no check is known to notice if the change were taken away",
}

/** Such as `stub: Added code only says that it is not implemented. (src/a.ts)` */
export const concernLine = ({ kind, paths, detail }: Concern): string =>
  Text.oneLine(`${kind}: ${detail}${paths.length > 0 ? ` (${listed(paths)})` : ""}`, 1000)

/** A change's concerns, proof and review for a person, with what needs reading first. */
export const assuranceLines = ({
  proof,
  concerns = [],
  review,
}: {
  readonly proof?: Proof | undefined
  readonly concerns?: ReadonlyArray<Concern> | undefined
  readonly review?: Review | undefined
}): ReadonlyArray<string> => [
  ...(review?.verdict === "rejected"
    ? review.findings.map((finding) => `rejected: ${Text.oneLine(finding, 600)}`)
    : []),
  ...concerns.map((each) => `concern ${concernLine(each)}`),
  ...(proof ? [`proof ${proof}: ${proofMeanings[proof]}`] : []),
  ...(review?.verdict === "approved" ? ["approved by the reviewer"] : []),
]
