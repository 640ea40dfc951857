// The guard in a plain tool-calling loop, with no Effect in sight.
import { createGuard } from "@loopx/guard"

/** Stands in for your model. It asks for a missing file until it is told off. */
const model = async (history: ReadonlyArray<string>) =>
  history.at(-1)?.startsWith("Loop guard:")
    ? { answer: "There is no config.json. Where should I look?" }
    : { call: { id: `call_${history.length}`, tool: "read", args: { path: "config.json" } } }

/** Stands in for your tools. */
const execute = async (args: { path: string }) => ({ isError: true, output: `No such file: ${args.path}` })

const guard = createGuard()
const prompt = "Which port do we use?"
const history = [prompt]
guard.send({ type: "prompt", text: prompt })

while (true) {
  const { call, answer } = await model(history)
  if (call === undefined) {
    history.push(answer)
    break
  }
  // Ask before the call runs. A block takes the place of its result.
  const { intervention } = guard.send({ type: "call", ...call })
  if (intervention) history.push(intervention.reason)
  if (intervention?.kind === "abort") break
  if (intervention?.kind === "block") continue

  const result = await execute(call.args)
  history.push(result.output)
  const after = guard.send({ type: "result", id: call.id, ...result }).intervention
  if (after) history.push(after.reason)
  if (after?.kind === "abort") break
}

console.log(history.join("\n"))
