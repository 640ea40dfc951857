/** One turn, opened: what its checks printed, what the guard did, what it changed, and the way back. */
import type { CheckResult, Turn } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, post } from "../api.ts"
import { useQuery } from "../live.ts"
import { Icon } from "../parts/Icon.tsx"
import { Dialog, Field, Form, Submit, type Values, useAction } from "../parts/actions.tsx"
import { Await, Badge, Output, Prose } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { type Label, compact, count, duration, plural, shortId } from "../words.ts"
import { Rules } from "./Why.tsx"

interface Props {
  readonly goalId: string
  readonly turn: Turn
}

const verdictOf = ({ exit_code }: CheckResult): Label =>
  exit_code === 0
    ? { text: "Passed", tone: "good" }
    : { text: exit_code === null ? "Timed out" : `Exit ${exit_code}`, tone: "bad" }

const interventions = { steer: "Steered", block: "Blocked", abort: "Stopped" }

const mostLines = 2000

const kindOf = (line: string): string =>
  line.startsWith("@@") ? "hunk" : line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : ""

const Patch = ({ diff }: { readonly diff: string }): VNode => {
  const lines = diff.trimEnd().split("\n")
  const files = lines
    .slice(0, mostLines)
    .join("\n")
    .split(/^(?=diff --git )/m)
  return (
    <>
      {files.map((file) => {
        const [header = "", ...rest] = file.replace(/\n$/, "").split("\n")
        const body = rest.slice(
          Math.max(
            0,
            rest.findIndex((line) => line.startsWith("@@")),
          ),
        )
        return (
          <div class="patch">
            <p class="mono clip">{header.replace(/^diff --git .* "?b\/(.*?)"?$/, "$1")}</p>
            <Output>
              {body.map((line) => (
                <span class={kindOf(line)}>{`${line}\n`}</span>
              ))}
            </Output>
          </div>
        )
      })}
      {lines.length > mostLines && <p class="muted">{plural(lines.length - mostLines, "more line")} not shown.</p>}
    </>
  )
}

const Changes = ({ goalId, turn }: Props): VNode => (
  <Await query={useQuery<{ readonly diff: string }>(goalPath(goalId, `/turns/${turn.turn_id}/diff`), { once: true })}>
    {({ diff }) => (diff === "" ? <p class="muted">The patch was not kept.</p> : <Patch diff={diff} />)}
  </Await>
)

const Rollback = ({ goalId, turn, onClose }: Props & { readonly onClose: () => void }): VNode => {
  const { error, run } = useAction()
  const path = goalPath(goalId, `/turns/${turn.turn_id}/rollback`)
  const rollBack = (value: Values): void => run(() => post(path, { reason: value("reason") }), "Rolled back.", onClose)
  return (
    <Dialog title={`Roll back turn ${turn.number}?`} onClose={onClose}>
      <Form onSubmit={rollBack}>
        <p class="muted">
          Its changes to the files are undone, and a todo that it finished is taken up again. Its record and its cost
          stay.
        </p>
        <Field label="What was wrong with it?" help="The agent reads this before it tries again.">
          <textarea name="reason" rows={2} autoFocus />
        </Field>
        <Submit error={error} onCancel={onClose} danger>
          Roll back
        </Submit>
      </Form>
    </Dialog>
  )
}

export const TurnDetail = ({ goalId, turn }: Props): VNode => {
  const [undoing, setUndoing] = useState(false)
  const { usage, diff, checks = [], interventions: guarded = [], todo_id } = turn
  const changed = diff !== undefined && diff.files > 0
  return (
    <div class="detail">
      <p class="said">
        <Prose text={turn.summary ?? (turn.outcome ? "It left no summary." : "The agent is at work.")} />
      </p>
      <p class="meta">
        <span>{turn.turn_id}</span>
        {todo_id && <a href={link(goalId, "board", { todo: todo_id })}>Todo {shortId(todo_id)}</a>}
        <span>{turn.host ? `${turn.agent_id} on ${turn.host}` : turn.agent_id}</span>
        {usage && <span>{compact(usage.input_tokens + usage.output_tokens)} tokens</span>}
        {turn.commit && <code>{turn.commit.slice(0, 8)}</code>}
      </p>
      {guarded.length > 0 && <h3>Guard</h3>}
      {guarded.map(({ kind, finding }) => (
        <p class="line top">
          <Badge text={interventions[kind]} tone={kind === "abort" ? "bad" : "warn"} />
          <span>
            <Prose text={finding} />
          </span>
        </p>
      ))}
      {checks.length > 0 && <h3>Validation</h3>}
      {checks.map((check) => (
        <div class="patch">
          <p class="line">
            <Badge {...verdictOf(check)} />
            <span class="mono grow">{check.command}</span>
            <span class="muted nowrap">{duration(check.duration_ms)}</span>
          </p>
          {check.output.trim() !== "" && <Output>{check.output.trimEnd()}</Output>}
        </div>
      ))}
      {diff && (changed || turn.commit) && (
        <>
          <h3>
            Changes <span class="muted">{plural(diff.files, "file")}</span>
            <span class="mark good">+{count(diff.insertions)}</span>
            <span class="mark bad">−{count(diff.deletions)}</span>
          </h3>
          {turn.edited_tests && <p class="notice warn">It edited existing tests: {turn.edited_tests.join(", ")}</p>}
          <Changes goalId={goalId} turn={turn} />
        </>
      )}
      <div class="toolbar top">
        <details class="fold grow">
          <summary>
            <Icon name="chevron" /> The rules that judged it
          </summary>
          <Rules rules={turn.rules} />
        </details>
        {(changed || turn.commit) && !turn.rolled_back && (
          <button type="button" onClick={() => setUndoing(true)}>
            <Icon name="undo" /> Roll back
          </button>
        )}
      </div>
      {undoing && <Rollback goalId={goalId} turn={turn} onClose={() => setUndoing(false)} />}
    </div>
  )
}
