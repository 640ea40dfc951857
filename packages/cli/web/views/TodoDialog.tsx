/** Adding a todo, and everything about one: why it stands where it does, editing it, and moving it on. */
import type { Explain, Projections, Todo } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { goalPath, patch, post } from "../api.ts"
import { useDraft } from "../drafts.ts"
import { useQuery } from "../live.ts"
import { Dialog, Field, Form, Submit, useAction, useResting } from "../parts/actions.tsx"
import { Message, Notice, Problem } from "../parts/basics.tsx"
import { closeTodo, link } from "../route.ts"
import { sentence, shortId, stateName } from "../words.ts"
import type { OfGoal } from "./Controls.tsx"
import { TodoFields, editsIn, expectedIn, forgetEdits } from "./TodoEditor.tsx"

export const NewTodo = ({ goal, onClose }: OfGoal & { readonly onClose: () => void }): VNode => {
  const draft = useDraft(`${goal.goal_id}/new-todo`)
  const { error, run } = useAction()
  const discard = (): void => {
    draft.clear()
    onClose()
  }
  const add = (): Promise<Todo> => {
    // It stays with the draft, so that sending this again after a lost reply adds no second todo.
    const request_id = draft.fields.request_id ?? crypto.getRandomValues(new Uint32Array(4)).join("-")
    draft.set({ request_id })
    return post(goalPath(goal.goal_id, "/todos"), { text: "", ...editsIn(draft), request_id })
  }
  return (
    <Dialog title="Add a todo" onClose={onClose}>
      <Form onSubmit={() => run(add, ({ todo_id }) => `Added as ${shortId(todo_id)}.`, discard)}>
        <TodoFields draft={draft} />
        <Submit error={error} onCancel={discard}>
          Add
        </Submit>
      </Form>
    </Dialog>
  )
}

type Move = "save" | "reopen" | "promote" | "complete" | "supersede"

const wording: Record<Move, readonly [label: string, done: string]> = {
  save: ["Save", "Saved."],
  reopen: ["Reopen", "Reopened."],
  promote: ["Accept", "Added to the list."],
  complete: ["Mark as done", "Done, on your word."],
  supersede: ["Drop", "Dropped."],
}

/** The first is what submitting the form does. */
const moves: Record<Todo["status"], readonly [Move, ...ReadonlyArray<Move>]> = {
  suggested: ["save", "promote", "supersede"],
  open: ["save", "complete", "supersede"],
  blocked: ["reopen", "supersede", "save"],
  deferred: ["save", "reopen", "supersede"],
  done: ["reopen"],
  superseded: ["reopen"],
}

const Situation = ({ todo, why }: { readonly todo: Todo; readonly why: Explain.Explanation }): VNode => (
  <div class="notice neutral situation">
    <ul>
      {(why.facts.length > 0 ? why.facts : [why.summary]).map((fact) => (
        <li>
          <Message text={fact} />
        </li>
      ))}
      {todo.notes?.map(({ by, text }) => (
        <li>
          {by ?? "You"} noted: {text}
        </li>
      ))}
    </ul>
    <a href={link(why.goal_id, "turns", { todo: todo.todo_id })}>Its turns</a>
  </div>
)

const Editor = ({ goal, todo, path }: OfGoal & { readonly todo: Todo; readonly path: string }): VNode => {
  const draft = useDraft(`${goal.goal_id}/todo/${todo.todo_id}/${todo.created_at}`)
  const { error, busy, run } = useAction()
  const [statusAtFirst] = useState(todo.status)
  const resting = useResting(todo.status)

  /** Whatever was typed is saved with the move. A todo that ends keeps the note as the reason. */
  const send = async (move: Move): Promise<void> => {
    const [edits, note, before] = [editsIn(draft), draft.text("note"), draft.text("before")]
    const ends = move === "complete" || move === "supersede"
    const extras = { ...(note && !ends && { note }), ...(move === "reopen" && { reopen: true }) }
    if (Object.keys({ ...edits, ...extras }).length > 0)
      await patch(path, { ...edits, ...extras, expected: expectedIn(draft) })
    forgetEdits(draft)
    if (!ends) draft.set({ note: undefined })
    if (before && !ends) await post(`${path}/move`, { before })
    if (ends || move === "promote")
      await post(`${path}/${move}`, move === "complete" ? { note } : ends ? { reason: note } : {})
    draft.clear()
  }
  const make = (move: Move): void => run(() => send(move), wording[move][1], closeTodo)
  const [main, ...others] = moves[todo.status]
  const typed = Object.keys(draft.fields).length > 0
  return (
    <Form onSubmit={() => resting || make(main)}>
      <TodoFields todo={todo} draft={draft}>
        <Field label="Note for the agent" help="A hint for its next turn on this todo.">
          <textarea rows={1} autoFocus={todo.status === "blocked"} {...draft.bind("note")} />
        </Field>
      </TodoFields>
      <div class="dialog-foot stack tight">
        {typed && !busy && todo.status !== statusAtFirst && others.length === 0 && (
          <Notice tone="warn">
            This todo is {stateName(todo.status)} by now. What you typed is still here: Reopen saves it for the agent.
          </Notice>
        )}
        <Problem error={error} />
        <div class="buttons">
          {others.map((move) => (
            <button key={move} type="button" aria-disabled={resting} onClick={() => make(move)}>
              {wording[move][0]}
            </button>
          ))}
          <span class="grow" />
          {typed && (
            <button type="button" class="quiet" onClick={draft.clear}>
              Discard changes
            </button>
          )}
          <button class="primary" aria-disabled={resting}>
            {wording[main][0]}
          </button>
        </div>
      </div>
    </Form>
  )
}

export const OpenTodo = ({ goal, todoId }: OfGoal & { readonly todoId: string }): VNode | null => {
  const path = goalPath(goal.goal_id, `/todos/${encodeURIComponent(todoId)}`)
  const { data: todo, error } = useQuery<Projections.Card>(path)
  const why = useQuery<Explain.Explanation>(goalPath(goal.goal_id, "/explain", { todo_id: todoId }))
  if (todo === undefined || (why.data ?? why.error) === undefined) return <Problem error={error} />
  const state = todo.rolled_back ? "rolled back" : stateName(todo.state)
  return (
    <Dialog title={`${shortId(todo.todo_id)} · ${sentence(state)}`} onClose={closeTodo}>
      {why.data && <Situation todo={todo} why={why.data} />}
      <Editor goal={goal} todo={todo} path={path} />
    </Dialog>
  )
}
