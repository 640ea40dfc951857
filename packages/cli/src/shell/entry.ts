/** A line of `commands/registry.ts`. */
import type { LoopxCommand } from "./command.ts"

/** The headings of `loopx --help`, in order. */
export const sections = {
  start: "Start and run",
  work: "Plan and decide",
  observe: "See what happened",
  guard: "Guard against loops",
  integrate: "Connect other tools",
  maintain: "Maintain",
}

export interface Entry {
  readonly section: keyof typeof sections
  readonly name: string
  readonly load: () => Promise<{ readonly default: LoopxCommand }>
}
