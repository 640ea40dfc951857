/** What the agent was told, said and did, live while its turn runs. */
import type { Transcripts } from "@loopx/interpreter"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import type { Loaded } from "../live.ts"
import { Await, Badge, Fold, Message, Output, Tail } from "../parts/basics.tsx"
import { checkLabel, interventions, outcomes, plural, verdicts } from "../words.ts"

type Entry = Transcripts.Entry
type Of<Type extends Entry["type"]> = Extract<Entry, { type: Type }>

const phases = {
  working: "The agent works",
  validating: "loopx runs the checks, and then any trials with part of the change taken back",
  reviewing: "The reviewer reads the change",
  final_review: "The reviewer reads the whole goal",
}

/** A tool's arguments, with a command or a file's text as it was written. */
const argumentsOf = (args: unknown): string =>
  typeof args === "object" && args !== null
    ? Object.entries(args)
        .map(([name, value], _, all) => {
          const text = typeof value === "string" ? value : JSON.stringify(value)
          return all.length === 1 ? text : `${name}: ${text}`
        })
        .join("\n")
    : String(args ?? "")

const Call = ({ call, result }: { readonly call: Of<"call">; readonly result: Of<"result"> | undefined }): VNode => {
  const args = argumentsOf(call.args)
  const title = (
    <>
      <strong class="nowrap">{call.tool}</strong> <span class="mono clip">{args.slice(0, 300)}</span>
      {result?.isError && <Badge text="Failed" tone="bad" />}
    </>
  )
  return (
    <Fold title={title}>
      <div class="stack tight">
        <Output>{args}</Output>
        {result && <Output atEnd>{result.output.trimEnd() || "It printed nothing."}</Output>}
      </div>
    </Fold>
  )
}

const draw = (entry: Entry, resultOf: (call: Of<"call">) => Of<"result"> | undefined): VNode | undefined => {
  switch (entry.type) {
    case "phase":
      return <h3>{phases[entry.phase]}</h3>
    case "prompt":
      return (
        <Fold title="Prompt">
          <Output>{entry.text}</Output>
        </Fold>
      )
    case "text":
      return (
        <>
          {entry.thinking && (
            <Fold title="Thinking">
              <p class="said muted">{entry.thinking}</p>
            </Fold>
          )}
          <p class="said">{entry.text}</p>
        </>
      )
    case "call":
      return <Call call={entry} result={resultOf(entry)} />
    case "log":
      return <pre class={entry.level ? "log notice warn" : "log"}>{entry.text}</pre>
    case "intervention":
      return (
        <p>
          <Badge {...interventions[entry.kind]} /> <Message text={entry.finding} />
        </p>
      )
    case "check":
      return (
        <Fold title={[<Badge {...checkLabel(entry)} />, <span class="mono clip">{entry.command}</span>]}>
          <Output atEnd>{entry.output.trimEnd() || "It printed nothing."}</Output>
        </Fold>
      )
    case "review":
      return (
        <p>
          <Badge {...verdicts[entry.verdict]} /> {entry.findings.join(" ")}
        </p>
      )
    case "outcome":
      return (
        <p>
          <Badge {...outcomes[entry.outcome]} /> <Message text={entry.summary} />
        </p>
      )
    case "compaction":
      return <p class="muted">The host shortened the conversation.</p>
    case "omitted":
      return <p class="muted">The transcript was full, and lacks {plural(entry.entries, "step")} here.</p>
    default:
      return undefined
  }
}

/** A host may use an id again, so a result belongs to the latest call that has it. */
const resultsOf = (entries: ReadonlyArray<Entry>): ReadonlyMap<Entry | undefined, Of<"result">> => {
  const calls = new Map<string, Entry>()
  const results = new Map<Entry | undefined, Of<"result">>()
  for (const entry of entries) {
    if (entry.type === "call") calls.set(entry.id, entry)
    if (entry.type === "result") results.set(calls.get(entry.id), entry)
  }
  return results
}

const atOnce = 300

const Entries = ({ entries, live }: { readonly entries: ReadonlyArray<Entry>; readonly live: boolean }): VNode => {
  const [wanted, setWanted] = useState(atOnce)
  const results = resultsOf(entries)
  const prompt = entries.find(({ type }) => type === "prompt")
  const steps = entries.filter((entry) => entry !== prompt && !["turn", "usage", "result"].includes(entry.type))
  const start = Math.max(0, steps.length - wanted)
  return (
    <Tail class="card transcript" label="What happened, in order" follows={live}>
      {start > 0 && (
        <button type="button" data-repeats onClick={() => setWanted(wanted + 3 * atOnce)}>
          Show more of the {plural(start, "earlier step")}
        </button>
      )}
      {steps.slice(start).map((entry, index) => (
        <div key={start + index}>{draw(entry, (call) => results.get(call))}</div>
      ))}
      {live && (
        <p class="line muted">
          <span class="dot accent pulse" /> Running
        </p>
      )}
    </Tail>
  )
}

export const Transcript = (props: {
  readonly query: Loaded<ReadonlyArray<Entry>>
  readonly live: boolean
  /** The end of what the agent printed, which the turn's record keeps. */
  readonly output: string | undefined
}): VNode => (
  <Await query={props.query}>
    {(entries) =>
      entries.length > 0 || props.live ? (
        <Entries entries={entries} live={props.live} />
      ) : (
        <div class="stack tight">
          <p class="muted">This machine has no transcript of it.{props.output && " These were its last words."}</p>
          {props.output && <Output atEnd>{props.output}</Output>}
        </div>
      )
    }
  </Await>
)
