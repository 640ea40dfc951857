/** One line of `loopx doctor`. */
export interface Check {
  readonly name: string
  /** `repaired` is an error that this run has put right. */
  readonly status: "ok" | "repaired" | "warning" | "error"
  readonly message: string
  /** The next step. Empty when there is none. */
  readonly hint: string
}

export const isOlder = (version: string, least: string): boolean =>
  version.localeCompare(least, "en", { numeric: true }) < 0
