/** The names by which the plugin's two halves and the driver recognise each other's messages. */

/** The guard's messages to the model, its entries in the session, and its reports on pi's event bus. */
export const guardType = "loopx-guard"

/** The message that starts a turn of a goal. To the guard it is a new prompt. */
export const turnType = "loopx-turn"

export interface GuardReport {
  readonly kind: "steer" | "block" | "abort"
  readonly finding: string
  readonly reason: string
  /** The run is aborted, and then started once more. */
  readonly resumes: boolean
}

/** What may follow `/loopx`. */
export const subcommands = {
  status: "Show the goal",
  start: "Work through the goal in this conversation",
  stop: "Stop working, and keep the edits so far",
  answer: "Go through the open questions",
  approve: "[ID] [WORDS]: say yes to a question",
  reject: "[ID] [WORDS]: say no to a question",
  use: "GOAL [AGENT]: choose among several goals or agents",
}

/** A word that is typed in full is not offered, since Enter would then pick it instead of running the command. */
export const completes = (word: string, typed: string): boolean => word !== typed && word.startsWith(typed)
