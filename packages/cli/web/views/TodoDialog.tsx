/** Adding a todo, and everything about one: why it stands where it does, editing it, and moving it on. */
import type { Explain, Priority, Todo } from "@loopx/interpreter"
import type { Projections } from "@loopx/interpreter/internal"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, patch, post } from "../api.ts"
import { useQuery } from "../live.ts"
import { Dialog, Field, Form, Submit, type Values, useAction } from "../parts/actions.tsx"
import { Choice, type Parent, Problem, Prose } from "../parts/basics.tsx"
import { link } from "../route.ts"
import { sentence, shortId } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"

interface Props extends OfGoal {
  readonly onClose: () => void
}

const priorities = (["P0", "P1", "P2", "P3", "P4"] as const).map((name) => [name, name] as const)
const written = ["text", "validation_command", "context"] as const

/** It hands over only what was changed, so that it never undoes somebody else's edit to another field. */
const Editor = (props: Parent & { readonly todo?: Todo; readonly onSave: (changes: object) => void }): VNode => {
  const [before] = useState(props.todo)
  const [priority, setPriority] = useState<Priority | undefined>(before?.priority)
  const save = (value: Values): void =>
    props.onSave({
      ...Object.fromEntries(
        written.filter((name) => value(name) !== (before?.[name] ?? "").trim()).map((name) => [name, value(name)]),
      ),
      ...(priority !== before?.priority && { priority }),
    })
  return (
    <Form onSubmit={save}>
      <Field label="What to do">
        <textarea name="text" rows={2} required autoFocus defaultValue={before?.text} />
      </Field>
      <div class="field">
        <span>Priority</span>
        <Choice label="Priority" options={priorities} value={priority} onChange={setPriority} />
        <small>P0 runs first. A todo without one runs last.</small>
      </div>
      <Field label="Check" help="A shell command that passes once it is done. Without one, the goal's check applies.">
        <textarea
          name="validation_command"
          class="mono"
          rows={1}
          spellcheck={false}
          defaultValue={before?.validation_command}
        />
      </Field>
      <Field label="Background for the agent">
        <textarea name="context" rows={2} defaultValue={before?.context} />
      </Field>
      {props.children}
    </Form>
  )
}

export const NewTodo = ({ goal, onClose }: Props): VNode => {
  const { error, run } = useAction()
  const add = (todo: object): void =>
    run(() => post(goalPath(goal.goal_id, "/todos"), { text: "", ...todo }), "Todo added.", onClose)
  return (
    <Dialog title="Add a todo" onClose={onClose}>
      <Editor onSave={add}>
        <Submit error={error} onCancel={onClose}>
          Add
        </Submit>
      </Editor>
    </Dialog>
  )
}

type Move = readonly [verb: string, label: string, done: string]

const reopen: Move = ["reopen", "Reopen", "Reopened."]
const drop: Move = ["supersede", "Drop", "Dropped."]
const complete: Move = ["complete", "Mark as done", "Done, on your word."]

const moves: Record<Todo["status"], ReadonlyArray<Move>> = {
  suggested: [["promote", "Accept", "Added to the list."], drop],
  open: [complete, drop],
  blocked: [reopen, drop],
  deferred: [reopen, drop],
  done: [reopen],
  superseded: [reopen],
}

export const OpenTodo = ({ goal: { goal_id }, todoId, onClose }: Props & { readonly todoId: string }): VNode | null => {
  const path = goalPath(goal_id, `/todos/${encodeURIComponent(todoId)}`)
  const { data: todo, error: missing } = useQuery<Projections.Card>(path)
  const { data: why } = useQuery<Explain.Explanation>(goalPath(goal_id, "/explain", { todo_id: todoId }))
  const { error, run } = useAction()
  if (todo === undefined) return <Problem error={missing} />
  const save = (changes: object): void =>
    Object.keys(changes).length === 0 ? onClose() : run(() => patch(path, changes), "Saved.", onClose)
  const buttons = moves[todo.status].map(([verb, label, done]) => (
    <button key={verb} type="button" onClick={() => run(() => post(`${path}/${verb}`), done, onClose)}>
      {label}
    </button>
  ))
  return (
    <Dialog title={`${shortId(todo.todo_id)} · ${sentence(todo.state)}`} onClose={onClose}>
      <div class="notice neutral standing">
        <ul>
          {(why && why.facts.length > 0 ? why.facts : [why?.summary ?? ""]).map((fact) => (
            <li>
              <Prose text={fact} />
            </li>
          ))}
        </ul>
        <a href={link(goal_id, "turns", { todo: todo.todo_id })}>Its turns</a>
      </div>
      {todo.status === "done" || todo.status === "superseded" ? (
        <>
          <p class="question">{todo.text}</p>
          <Problem error={error} />
          <div class="buttons end">{buttons}</div>
        </>
      ) : (
        <Editor todo={todo} onSave={save}>
          <Problem error={error} />
          <div class="toolbar">
            <div class="buttons">{buttons}</div>
            <button class="primary">Save</button>
          </div>
        </Editor>
      )}
    </Dialog>
  )
}
