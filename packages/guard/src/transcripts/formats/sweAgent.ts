/** The steps in SWE-agent's `.traj` files. Each is a line for its shell, however the model wrote it. */
import { type Format, reportsFailure } from "../format.ts"
import { outputOf, string } from "../json.ts"

export const sweAgent: Format = {
  name: "swe-agent",
  recognises: (step) => typeof step.action === "string" && "observation" in step && !("source" in step),
  reader(out) {
    let steps = 0
    return {
      read(step) {
        if (typeof step.action !== "string") return false
        const id = String(++steps)
        const output = outputOf(step.observation)
        if (steps === 1) out.prompt("")
        out.text(string(step.thought))
        out.call(id, "bash", { command: step.action.trim() }, id)
        out.result(id, output, reportsFailure(output))
        return true
      },
    }
  },
}
