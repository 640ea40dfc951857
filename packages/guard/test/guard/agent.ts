import { createGuard, type Input, type Intervention, type Middleware, type Settings } from "../../src/index.ts"

export const policies = ["progress", "strict"] as const

interface Options {
  readonly tool?: string
  readonly error?: boolean
  readonly parent?: string
  readonly batch?: string
  readonly takes?: number
  readonly after?: number
}

/** Drives a guard as a host does: a refused call does not run, and its result is the guard's reason. */
export const agent = (settings: Partial<Settings> = {}, ...middleware: Array<Middleware>) => {
  const guard = createGuard(settings, undefined, middleware)
  const heard: Array<Intervention> = []
  let calls = 0
  let at = 1_000_000
  const send = (input: Input) => {
    const { intervention, fault } = guard.send(input)
    if (fault) throw new Error(fault)
    if (intervention) heard.push(intervention)
    return intervention?.kind ?? "ok"
  }
  const run = (args: unknown, output = "same", options: Options = {}) => {
    const { tool = "bash", error = false, parent, batch, takes = 100, after = 1000 } = options
    const id = `c${++calls}`
    const shaped = typeof args === "string" ? { command: args } : args
    const verdict = send({ type: "call", id, tool, args: shaped, parent, batch, at: (at += after) })
    if (verdict === "ok") return send({ type: "result", id, isError: error, output, at: (at += takes) })
    send({ type: "result", id, isError: true, output: heard.at(-1)!.reason, at })
    return verdict
  }
  return {
    guard,
    heard,
    send,
    run,
    fail: (args: unknown, output = "Error: it broke", options: Options = {}) =>
      run(args, output, { ...options, error: true }),
    edit: (oldText: string, newText: string) =>
      run({ path: "a.ts", oldText, newText }, "Edited a.ts", { tool: "edit" }),
    say: (text: string) => send({ type: "text", text }),
    prompt: () => send({ type: "prompt", text: "Go on." }),
    ack: () => guard.send({ type: "ack", why: "I am polling" }).ack!,
  }
}

export const times = <A>(count: number, act: (index: number) => A) =>
  Array.from({ length: count }, (_, index) => act(index))

/** A different word for every number. */
export const word = (index: number) => `w${String(index).replace(/\d/g, (digit) => "ghijklmnop"[Number(digit)])}x`
