/** What the driver knows of one agent that speaks the Agent Client Protocol. */
import type { ProcessHost, Subprocess, Trace, TurnRequest } from "@loopx/core"
import type { Totals } from "../Meter.ts"

/** What an agent keeps on disk of a session, which is more than the protocol tells. Each gives nothing if it cannot be read. */
export interface Records {
  /** So far, with subagents. */
  readonly usage: (amounts: ProcessHost.Amounts) => Totals
  readonly call?: (id: string) => Pick<Trace.Call, "tool" | "args"> | undefined
  readonly result?: (id: string) => Pick<Trace.Result, "isError" | "output"> | undefined
  /** The HTTP status of the last request that failed. */
  readonly status?: () => number | undefined
}

export interface Agent {
  readonly name: string
  /** A `model` that is given back has yet to be chosen through the protocol. */
  readonly launch: (
    request: TurnRequest,
  ) => Subprocess.Program & Pick<TurnRequest, "model"> & Pick<Subprocess.Options, "env">
  readonly records?: (sessionId: string) => Promise<Records>
  /** It ends a prompt by itself once a permission is refused, and counts the request only if it is left to. */
  readonly endsOnRefusal?: boolean
  /** Finds, in a thought or a line of standard error, that the model's provider has failed. Its group has the words. */
  readonly retrying?: RegExp
}
