/** Writing: a request in flight, its failure, the word that it worked, and the dialog around a form. */
import { type VNode, createContext } from "preact"
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks"
import { type ApiError, asApiError } from "../api.ts"
import { refresh } from "../live.ts"
import type { Tone } from "../words.ts"
import { Icon } from "./Icon.tsx"
import { type Parent, Problem } from "./basics.tsx"

export type Announce = (text: string, tone?: Tone) => void

export const Announcer = createContext<Announce>(() => {})

export interface Action {
  readonly error: ApiError | undefined
  /** A second press while one is under way does nothing. */
  readonly run: (request: () => Promise<unknown>, done: string, then?: () => void) => void
}

/** `loud` announces a failure, for a control that has no room for it or may be gone by then. */
export const useAction = ({ loud = false } = {}): Action => {
  const announce = useContext(Announcer)
  const [error, setError] = useState<ApiError>()
  const busy = useRef(false)
  const run: Action["run"] = async (request, done, then) => {
    if (busy.current) return
    busy.current = true
    setError(undefined)
    try {
      await request()
      announce(done)
      then?.()
    } catch (cause) {
      const failure = asApiError(cause)
      if (loud) announce(failure.message, "bad")
      else setError(failure)
    }
    busy.current = false
    refresh()
  }
  return { error, run }
}

export const Dialog = (props: Parent & { readonly title: string; readonly onClose: () => void }): VNode => {
  const element = useRef<HTMLDialogElement>(null)
  const id = useId()
  useLayoutEffect(() => {
    const dialog = element.current
    dialog?.showModal()
    // Closing, unlike removing, gives the focus back to whatever opened it.
    return () => dialog?.close()
  }, [])
  return (
    <dialog ref={element} aria-labelledby={id} onClose={props.onClose}>
      <div class="dialog-head">
        <h2 id={id}>{props.title}</h2>
        <button type="button" class="quiet square" aria-label="Close" onClick={props.onClose}>
          <Icon name="cross" />
        </button>
      </div>
      {props.children}
    </dialog>
  )
}

export type Values = (name: string) => string

/** Its fields keep their own text, so a live update never overwrites what is being typed. */
export const Form = (props: Parent & { readonly onSubmit: (value: Values) => void }): VNode => (
  <form
    onSubmit={(event) => {
      event.preventDefault()
      const data = new FormData(event.currentTarget)
      props.onSubmit((name) => String(data.get(name) ?? "").trim())
    }}
    onKeyDown={(event) => {
      if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) event.currentTarget.requestSubmit()
    }}
  >
    {props.children}
  </form>
)

export const Field = (props: Parent & { readonly label: string; readonly help?: string }): VNode => (
  <label class="field">
    <span>{props.label}</span>
    {props.children}
    {props.help && <small>{props.help}</small>}
  </label>
)

/** The end of a dialog's form: what went wrong, Cancel, and the button that submits it. */
export const Submit = (
  props: Parent & { readonly error: ApiError | undefined; readonly onCancel: () => void; readonly danger?: boolean },
): VNode => (
  <>
    <Problem error={props.error} />
    <div class="buttons end">
      <button type="button" onClick={props.onCancel}>
        Cancel
      </button>
      <button class={props.danger ? "danger" : "primary"}>{props.children}</button>
    </div>
  </>
)
