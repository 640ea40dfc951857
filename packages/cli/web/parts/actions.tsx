/** Writing: a request in flight, its failure, the word that it worked, and the dialog around a form. */
import { type VNode, createContext } from "preact"
import { useContext, useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks"
import { type ApiError, asApiError } from "../api.ts"
import { refresh } from "../live.ts"
import type { Tone } from "../words.ts"
import { Icon } from "./Icon.tsx"
import { type Parent, Problem } from "./basics.tsx"

export type Announce = (text: string, tone?: Tone) => void

export const Announcer = createContext<Announce>(() => {})

export interface Action {
  readonly error: ApiError | undefined
  readonly busy: boolean
  /** A second press while one is under way does nothing. */
  readonly run: <A>(
    request: () => Promise<A>,
    done: string | ((result: A) => string),
    then?: (result: A) => void,
  ) => void
}

/** A failure is announced with `loud`, for a control that has no room for it, and wherever the control has gone. */
export const useAction = ({ loud = false } = {}): Action => {
  const announce = useContext(Announcer)
  const [state, setState] = useState<Pick<Action, "error" | "busy">>({ error: undefined, busy: false })
  const now = useRef({ busy: false, gone: false }).current
  useEffect(() => () => void (now.gone = true), [])
  const run: Action["run"] = async (request, done, then) => {
    if (now.busy) return
    now.busy = true
    setState({ error: undefined, busy: true })
    let error: ApiError | undefined
    try {
      const result = await request()
      announce(typeof done === "string" ? done : done(result))
      then?.(result)
    } catch (cause) {
      error = asApiError(cause)
      if (loud || now.gone) announce(error.message, "bad")
    }
    now.busy = false
    setState({ error, busy: false })
    refresh()
  }
  return { ...state, run }
}

/**
 * True for a moment after `meaning` changes. A control that has only just appeared or turned into its opposite rests
 * that long, so that a press which was meant for what was there before does not reach it.
 */
export const useResting = (meaning: unknown, { atFirst = false } = {}): boolean => {
  const [settled, setSettled] = useState(atFirst ? undefined : meaning)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(meaning), 600)
    return () => clearTimeout(timer)
  }, [meaning])
  return settled !== meaning
}

/** `onClose` is called when the user closes it, and not when it is taken off the page. */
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
    <dialog
      ref={element}
      aria-labelledby={id}
      tabIndex={-1}
      onClose={() => element.current?.isConnected && props.onClose()}
    >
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

export const Form = (props: Parent & { readonly onSubmit: () => void; readonly class?: string }): VNode => (
  <form
    class={props.class}
    onSubmit={(event) => {
      event.preventDefault()
      props.onSubmit()
    }}
    onKeyDown={(event) => {
      if (event.key !== "Enter" || !(event.metaKey || event.ctrlKey)) return
      event.preventDefault()
      if (!event.repeat) event.currentTarget.requestSubmit()
    }}
  >
    {props.children}
  </form>
)

export const Field = (props: Parent & { readonly label: string; readonly help?: string | undefined }): VNode => (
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
