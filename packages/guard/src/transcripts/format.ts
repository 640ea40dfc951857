/** What a transcript format is, and the recorder through which it reports. */
import type { Trace } from "@loopx/core"
import { type Fields, fields, number } from "./json.ts"

/** The transcript formats that can be read. */
export type FormatName =
  | "trace"
  | "pi"
  | "claude-code"
  | "codex"
  | "opencode"
  | "gemini-cli"
  | "copilot-cli"
  | "cline"
  | "atif"
  | "swe-agent"
  | "mini-swe-agent"
  | "openhands"
  | "openai-messages"

/** What one model request used. `cached` is the part of `tokens` that was read from the provider's cache. */
export interface Usage {
  readonly type: "usage"
  readonly tokens: number
  readonly cached: number
}

/** An event of a transcript, with its place. */
export interface Entry {
  readonly line: number
  /** Tells apart the conversations in one file: subagents, or the runs of an evaluation. */
  readonly thread: string
  readonly event: Trace.Event | Usage
}

/** Takes one conversation's records in order. */
export interface Reader {
  /** False for a record of a type that the format does not have. */
  read(record: Fields): boolean
  end?(): void
}

export interface Format {
  readonly name: FormatName
  recognises(record: Fields): boolean
  reader(out: Recorder): Reader
}

/** A request under this share of the one before it has lost part of the conversation. */
const shortened = 0.8

/** Stamps events with the place and time of the record that is being read. */
export class Recorder {
  line = 1
  thread = ""
  at: number | undefined
  /** The folder in which the agent worked. */
  cwd: string | undefined
  private lastRequest = 0
  private readonly onEntry: (entry: Entry) => void

  constructor(onEntry: (entry: Entry) => void) {
    this.onEntry = onEntry
  }

  /** Starts on another conversation. */
  begin(thread: string): void {
    this.thread = thread
    this.lastRequest = 0
  }

  emit(event: Entry["event"]): void {
    this.onEntry({ line: this.line, thread: this.thread, event })
  }

  prompt(text: string): void {
    this.emit({ type: "prompt", text, at: this.at })
  }

  text(text: string, thinking = ""): void {
    if (text.trim() === "" && thinking.trim() === "") return
    this.emit({ type: "text", text, thinking: thinking || undefined, at: this.at })
  }

  call(id: string, tool: string, args: unknown, batch?: string | number): void {
    this.emit({ type: "call", id, tool, args, batch, at: this.at })
  }

  result(id: string, output: string, isError: boolean): void {
    this.emit({ type: "result", id, isError, output, at: this.at })
  }

  compaction(): void {
    this.lastRequest = 0
    this.emit({ type: "compaction", at: this.at })
  }

  /** Usage, for a host that may shorten a conversation without a record of it: left alone, requests only grow. */
  request(input: number, output: number, cached: number): void {
    if (input === 0) return
    if (input < this.lastRequest * shortened) this.compaction()
    this.lastRequest = input
    this.emit({ type: "usage", tokens: input + output, cached })
  }

  /** Anthropic and pi count cached input beside the rest; OpenAI counts it within. */
  usage(value: unknown): void {
    const usage = fields(value)
    const sum = (...keys: Array<string>) => keys.reduce((total, key) => total + number(usage[key]), 0)
    const beside = "prompt_tokens" in usage ? 0 : sum("cache_read_input_tokens", "cacheRead")
    const within = fields(usage.prompt_tokens_details ?? usage.input_tokens_details).cached_tokens
    const tokens =
      "prompt_tokens" in usage
        ? sum("prompt_tokens", "completion_tokens")
        : beside + sum("input_tokens", "output_tokens", "cache_creation_input_tokens", "input", "output", "cacheWrite")
    const cached = beside + (number(within) || sum("cached_input_tokens", "cached_tokens", "cache_read_tokens"))
    if (tokens > 0) this.emit({ type: "usage", tokens, cached })
  }
}

const exitStatus = /^(?:Process exited with code |Exit code:? |<returncode>|\{\s*"returncode": )(-?\d+)/m

/** For formats without an error flag: whether the head of an answer reports a failure. */
export const reportsFailure = (output: string): boolean => {
  const head = output.slice(0, 200)
  const status = exitStatus.exec(head)?.[1]
  return status === undefined ? /^\s*(?:error\b|[\w ]{1,40} failed:|\{\s*"error": ?["{])/i.test(head) : status !== "0"
}
