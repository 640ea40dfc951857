/** The names by which the plugin's two halves and the driver recognise each other's messages. */

/** The guard's messages to the model, its entries in the session, and its reports on pi's event bus. */
export const guardType = "loopx-guard"

/** The message that starts a turn of a goal. To the guard it is a new prompt. */
export const turnType = "loopx-turn"

export interface GuardReport {
  readonly kind: "steer" | "block" | "abort"
  readonly reason: string
  /** The run is aborted, and then started once more. */
  readonly resumes: boolean
}
