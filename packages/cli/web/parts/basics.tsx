/** The small pieces that every view is made of. Text from the store is only ever a text node. */
import type { ComponentChildren, VNode } from "preact"
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks"
import type { ApiError } from "../api.ts"
import type { Loaded } from "../live.ts"
import { type Label, moment, plain, relative, shortCommand } from "../words.ts"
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

const same = (text: string): string => text

/** Text in which backticks mark code. */
export const Prose = ({
  text,
  words = same,
  code = same,
}: {
  readonly text: string
  readonly words?: typeof same
  readonly code?: typeof same
}): VNode => (
  <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 1 ? <code>{code(part)}</code> : words(part)))}</>
)

/** A sentence of loopx's own, in the page's words. */
export const Message = ({ text }: { readonly text: string }): VNode => (
  <Prose text={text} words={plain} code={shortCommand} />
)

/** A box that scrolls, so the keyboard has to reach it. With `follows` it stays at its end until it is scrolled away. */
export const Tail = (
  props: Parent & { readonly class: string; readonly label?: string; readonly follows: boolean },
): VNode => {
  const box = useRef<HTMLDivElement>(null)
  const isAtEnd = useRef(props.follows)
  useLayoutEffect(() => {
    if (box.current && isAtEnd.current) box.current.scrollTop = box.current.scrollHeight
  })
  return (
    <div
      ref={box}
      class={props.class}
      role={props.label ? "group" : undefined}
      aria-label={props.label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = props.follows && scrollHeight - scrollTop - clientHeight < 8
      }}
    >
      {props.children}
    </div>
  )
}

/** `atEnd` opens it where a failure is told. */
export const Output = ({ children, atEnd = false }: Parent & { readonly atEnd?: boolean }): VNode => (
  <Tail class="output mono" follows={atEnd}>
    {children}
  </Tail>
)

/** What it holds is drawn only while it is open. */
export const Fold = (props: Parent & { readonly title: ComponentChildren }): VNode => {
  const [open, setOpen] = useState(false)
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" /> {props.title}
      </summary>
      {open && props.children}
    </details>
  )
}

export const Command = (props: { readonly line: string }): VNode => {
  const line = shortCommand(props.line)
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
    <section aria-labelledby={id} tabIndex={-1}>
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

export const Notice = ({ tone, children }: Parent & Pick<Label, "tone">): VNode => (
  <p class={`notice ${tone}`} role="alert">
    <Icon name="alert" />
    <span class="said">{children}</span>
  </p>
)

export const Problem = ({ error }: { readonly error: ApiError | undefined }): VNode | null =>
  error ? (
    <Notice tone="bad">
      <Message text={`${error.message} ${error.hint}`} />
    </Notice>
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
export const Meter = ({
  used,
  cap,
  tone,
}: {
  readonly used: number
  readonly cap: number
  readonly tone?: Label["tone"]
}): VNode => {
  const share = cap === 0 ? 1 : Math.min(1, used / cap)
  return (
    <span class="bar">
      {share > 0 && (
        <span
          class={tone ?? (share >= 1 ? "bad" : share >= 0.8 ? "warn" : "accent")}
          style={{ width: `${share * 100}%` }}
        />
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
