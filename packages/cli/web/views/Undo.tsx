/** Sending delivered work back, and rolling a turn back. */
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import type { RollbackPreview } from "../../src/http/bodies.ts"
import { goalPath, patch, post } from "../api.ts"
import { useDraft } from "../drafts.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Dialog, Field, Form, Submit, useAction } from "../parts/actions.tsx"
import { Message } from "../parts/basics.tsx"
import { plural, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

type Possible = Extract<typeof RollbackPreview.Type, { possible: true }>

const effectOf = ({ action, paths }: Possible): string =>
  ({
    revert: `Its changes to ${plural(paths.length, "file")} are undone, and its todo is taken up again from the start.`,
    withdraw: "Its change is withdrawn before the merge, and its todo is taken up again from the start.",
    restore: `Its edits to ${plural(paths.length, "file")} are undone.`,
    tell: "Its edits are out of the folder already, so only your reason is passed on.",
  })[action]

interface Wording {
  readonly title: string
  readonly effect: string
  readonly question: string
  readonly verb: string
  readonly done: string
}

const WithComment = (
  props: Wording & {
    readonly name: string
    readonly required: boolean
    readonly send: (comment: string | undefined) => Promise<unknown>
    readonly onClose: () => void
  },
): VNode => {
  const draft = useDraft(props.name)
  const { error, run } = useAction()
  const finish = (): void => {
    draft.clear()
    props.onClose()
  }
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <Form onSubmit={() => run(() => props.send(draft.text("comment")), props.done, finish)}>
        <p class="muted">{props.effect}</p>
        <Field label={props.question} help="The agent reads this before it tries again.">
          <textarea rows={2} autoFocus required={props.required} {...draft.bind("comment")} />
        </Field>
        <Submit error={error} onCancel={props.onClose} danger={!props.required}>
          {props.verb}
        </Submit>
      </Form>
    </Dialog>
  )
}

export const SendBack = ({ goal: { goal_id }, todoId }: OfGoal & { readonly todoId: string }): VNode => {
  const [open, setOpen] = useState(false)
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        <Icon name="comment" /> Send back
      </button>
      {open && (
        <WithComment
          name={`${goal_id}/send-back/${todoId}`}
          title={`Send ${shortId(todoId)} back?`}
          effect="The work so far stays, and the todo opens again, so that the agent can improve on it."
          question="What should change?"
          verb="Send back"
          done="Sent back, with your comment."
          required
          send={(note) => patch(goalPath(goal_id, `/todos/${todoId}`), { reopen: true, note: note ?? "" })}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  )
}

/** It is offered only where it would work. Otherwise it says why not. */
export const Rollback = ({ goal: { goal_id, seq }, turnId }: OfGoal & { readonly turnId: string }): VNode => {
  const path = goalPath(goal_id, `/turns/${turnId}/rollback`)
  const { data: preview } = useQuery<typeof RollbackPreview.Type>(path, { version: seq })
  const [confirming, setConfirming] = useState<Possible>()
  return (
    <>
      {preview?.possible && (
        <button type="button" onClick={() => setConfirming(preview)}>
          <Icon name="undo" /> Roll back
        </button>
      )}
      {preview?.possible === false && (
        <p class="muted no-rollback">
          It cannot be rolled back. <Message text={preview.problem.replace(/^turn_\d+: /, "")} />
        </p>
      )}
      {confirming && (
        <WithComment
          name={`${goal_id}/rollback/${turnId}`}
          title={`Roll back ${shortId(turnId)}?`}
          effect={`${effectOf(confirming)} Its record and its cost stay.`}
          question="What was wrong with it?"
          verb="Roll back"
          done={confirming.action === "withdraw" ? "Withdrawn." : "Rolled back."}
          required={false}
          send={(reason) => post(path, { reason })}
          onClose={() => setConfirming(undefined)}
        />
      )}
    </>
  )
}
