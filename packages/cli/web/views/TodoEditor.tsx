/** The fields of a todo, and what is changed in them. An edit remembers the value that it started from. */
import type { Todo } from "@loopx/interpreter"
import type { VNode } from "preact"
import type { Draft } from "../drafts.ts"
import { Field } from "../parts/actions.tsx"
import { Choice, Notice, type Parent } from "../parts/basics.tsx"
import { shortId } from "../words.ts"

const labels = {
  text: "What to do",
  priority: "Priority",
  depends_on: "Comes after",
  validation_command: "Check",
  context: "Background for the agent",
}
type Name = keyof typeof labels
const names = Object.keys(labels).filter((name): name is Name => name in labels)

const priorities = [...["P0", "P1", "P2", "P3", "P4"].map((name) => [name, name] as const), ["", "None"] as const]

const stored = (todo: Todo | undefined, name: Name): string => String(todo?.[name] ?? "")
const shown = (todo: Todo | undefined, name: Name): string =>
  name === "depends_on" ? (todo?.depends_on ?? []).map(shortId).join(", ") : stored(todo, name)

const bodyOf = (draft: Draft, prefix: string): Readonly<Record<string, unknown>> =>
  Object.fromEntries(
    names.flatMap((name) => {
      const value = draft.fields[prefix + name]
      return value === undefined ? [] : [[name, name === "depends_on" ? value.split(/[\s,;]+/).filter(Boolean) : value]]
    }),
  )

/** Only what was changed, so that it never undoes somebody else's edit to another field. */
export const editsIn = (draft: Draft): Readonly<Record<string, unknown>> => bodyOf(draft, "")

export const expectedIn = (draft: Draft): Readonly<Record<string, unknown>> => bodyOf(draft, "was ")

export const forgetEdits = (draft: Draft, which: ReadonlyArray<Name> = names): void =>
  draft.set(Object.fromEntries(which.flatMap((name) => [name, `was ${name}`]).map((field) => [field, undefined])))

export const TodoFields = ({
  todo,
  draft,
  children,
}: Parent & { readonly todo?: Todo; readonly draft: Draft }): VNode => {
  const valueOf = (name: Name): string => draft.fields[name] ?? shown(todo, name)
  const change = (name: Name, value: string): void =>
    value === shown(todo, name)
      ? forgetEdits(draft, [name])
      : draft.set({ [name]: value, [`was ${name}`]: draft.fields[`was ${name}`] ?? stored(todo, name) })
  const bind = (name: Name): ReturnType<Draft["bind"]> => ({
    value: valueOf(name),
    onInput: (event) => change(name, event.currentTarget.value),
  })
  const outdated = names.filter((name) => (draft.fields[`was ${name}`] ?? stored(todo, name)) !== stored(todo, name))
  const waits = todo?.waits_for?.map(shortId).join(", ")
  return (
    <>
      {outdated.map((name) => (
        <Notice key={name} tone="warn">
          <span class="stack tight">
            <span class="said">
              While you were editing, “{labels[name]}” was changed to: <strong>{shown(todo, name) || "nothing"}</strong>
            </span>
            <span class="buttons">
              <button type="button" onClick={() => draft.set({ [`was ${name}`]: stored(todo, name) })}>
                Keep mine
              </button>
              <button type="button" onClick={() => forgetEdits(draft, [name])}>
                Take that
              </button>
            </span>
          </span>
        </Notice>
      ))}
      <Field label={labels.text}>
        <textarea rows={2} required autoFocus={todo === undefined} {...bind("text")} />
      </Field>
      {children}
      <div class="field">
        <span>{labels.priority}</span>
        <Choice
          label={labels.priority}
          options={priorities}
          value={valueOf("priority")}
          onChange={(value) => change("priority", value)}
        />
        <small>
          {waits
            ? `Whatever its priority, it waits for ${waits}. To run it sooner, move it or change what it comes after.`
            : "P0 runs first. A todo without one runs last."}
        </small>
      </div>
      <div class="pair">
        <Field label={labels.depends_on} help="The todos that have to finish first.">
          <input placeholder="Such as #3, #5" autoComplete="off" {...bind("depends_on")} />
        </Field>
        {todo?.status === "open" && (
          <Field label="Move before" help="The todo that it should run ahead of.">
            <input placeholder="Such as #2" autoComplete="off" {...draft.bind("before")} />
          </Field>
        )}
      </div>
      <Field
        label={labels.validation_command}
        help="A shell command that passes once it is done. Without one, the goal's check applies."
      >
        <textarea class="mono" rows={1} spellcheck={false} {...bind("validation_command")} />
      </Field>
      <Field label={labels.context}>
        <textarea rows={2} {...bind("context")} />
      </Field>
    </>
  )
}
