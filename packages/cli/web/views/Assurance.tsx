/** What backs a change: its concerns, its proof and its review. */
import type { Concern, Grade, Proof, Review } from "@loopx/interpreter"
import type { VNode } from "preact"
import { Badge, Message } from "../parts/basics.tsx"
import { type Label, concernNames, grades, proofs, verdicts } from "../words.ts"

interface Props {
  readonly grade?: Grade | undefined
  readonly proof?: Proof | null | undefined
  readonly concerns?: ReadonlyArray<Concern> | undefined
  readonly review?: Review | null | undefined
  /** Further reasons to read it first. */
  readonly cautions?: ReadonlyArray<string>
  readonly note?: string | null | undefined
}

const Fact = ({ name, label }: { readonly name: string; readonly label: Label }): VNode => (
  <>
    <dt>{name}</dt>
    <dd>
      <Badge text={label.text} tone={label.tone} /> <span class="muted">{label.meaning}</span>
    </dd>
  </>
)

export const Assurance = ({ grade, proof, concerns = [], review, cautions = [], note }: Props): VNode => (
  <>
    {concerns.length + cautions.length > 0 && (
      <ul class="notice warn concerns" aria-label="Concerns">
        {concerns.map(({ kind, detail, paths }) => (
          <li>
            <strong>{concernNames[kind]}.</strong> <Message text={detail} />{" "}
            {paths.map((path) => [<code>{path}</code>, " "])}
          </li>
        ))}
        {cautions.map((caution) => (
          <li>{caution}</li>
        ))}
      </ul>
    )}
    {(grade || proof || review || note) && (
      <dl class="assurance">
        {grade && <Fact name="Check" label={grades[grade]} />}
        {proof && <Fact name="Proof" label={proofs[proof]} />}
        {review && <Fact name="Review" label={{ ...verdicts[review.verdict], meaning: review.findings.join("\n") }} />}
        {note && [<dt>Agent's note</dt>, <dd>{note}</dd>]}
      </dl>
    )}
  </>
)
