/** The small pieces that every view is made of. Text from the store is only ever a text node. */
import type { ComponentChildren, VNode } from "preact"
import { useId, useState } from "preact/hooks"
import type { ApiError } from "../api.ts"
import type { Loaded } from "../live.ts"
import { type Label, moment, relative } from "../words.ts"
import { Icon, type IconName } from "./Icon.tsx"

export interface Parent {
  readonly children?: ComponentChildren
}

export const Badge = ({ text, tone, meaning }: Label): VNode => (
  <span class={`badge ${tone}`} title={meaning}>
    {text}
  </span>
)

export const Time = ({ at }: { readonly at: string }): VNode => (
  <time dateTime={at} title={moment(at)}>
    {relative(at)}
  </time>
)

/** Text in which backticks mark code. */
export const Prose = ({ text }: { readonly text: string }): VNode => (
  <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>
)

/** It can scroll, so the keyboard has to be able to reach it. */
export const Output = ({ children }: Parent): VNode => (
  <pre class="output" tabIndex={0}>
    {children}
  </pre>
)

export const Command = ({ line }: { readonly line: string }): VNode => {
  const [copied, setCopied] = useState<string>()
  const copy = (): void => void navigator.clipboard.writeText(line).then(() => setCopied(line))
  return (
    <span class="command">
      <code>{line}</code>
      {isSecureContext && (
        <button type="button" class="quiet square" aria-label={copied === line ? "Copied" : "Copy"} onClick={copy}>
          <Icon name={copied === line ? "check" : "copy"} />
        </button>
      )}
    </span>
  )
}

export const Section = (props: Parent & { readonly title: string; readonly aside?: ComponentChildren }): VNode => {
  const id = useId()
  return (
    <section aria-labelledby={id}>
      <div class="section-head">
        <h2 id={id}>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  )
}

export const Empty = (props: Parent & { readonly icon: IconName; readonly title: string }): VNode => (
  <div class="empty">
    <Icon name={props.icon} />
    <strong>{props.title}</strong>
    {props.children}
  </div>
)

export const Problem = ({ error }: { readonly error: ApiError | undefined }): VNode | null =>
  error ? (
    <p class="notice bad" role="alert">
      <Icon name="alert" />
      <span>
        <Prose text={`${error.message} ${error.hint}`} />
      </span>
    </p>
  ) : null

export const Await = <A,>(props: {
  readonly query: Loaded<A>
  readonly children: (data: A) => ComponentChildren
}): VNode => {
  const { data, error } = props.query
  if (error) return <Problem error={error} />
  return data === undefined ? <div class="skeleton" aria-busy="true" /> : <>{props.children(data)}</>
}

/** A share of a cap. The figures always stand beside it as text. */
export const Meter = ({ used, cap }: { readonly used: number; readonly cap: number }): VNode => {
  const share = cap === 0 ? 1 : Math.min(1, used / cap)
  return (
    <span class="bar">
      {share > 0 && (
        <span class={share >= 1 ? "bad" : share >= 0.8 ? "warn" : "accent"} style={{ width: `${share * 100}%` }} />
      )}
    </span>
  )
}

export const Choice = <A extends string>(props: {
  readonly label: string
  readonly options: ReadonlyArray<readonly [value: A, text: string]>
  readonly value: A | undefined
  readonly onChange: (value: A) => void
}): VNode => (
  <div class="choice" role="group" aria-label={props.label}>
    {props.options.map(([value, text]) => (
      <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
        {text}
      </button>
    ))}
  </div>
)
