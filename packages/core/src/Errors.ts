/** The three ways in which loopx fails. Each has a stable `code`, the `problem`, and a `hint` at the next step. */
import { Schema } from "effect"

const fields = { code: Schema.String, problem: Schema.String, hint: Schema.String }

/** The request was malformed or named something that does not exist. The CLI exits with 2. */
export class InvalidInput extends Schema.TaggedError<InvalidInput>()("InvalidInput", fields) {
  override get message(): string {
    return `${this.problem} ${this.hint}`
  }
}

/** The request was well formed, and a machine's rule turned it down. The CLI exits with 3. */
export class Refused extends Schema.TaggedError<Refused>()("Refused", fields) {
  override get message(): string {
    return `${this.problem} ${this.hint}`
  }
}

/** Something that loopx depends on broke: the disk, the database, git, a host. The CLI exits with 1. */
export class Fault extends Schema.TaggedError<Fault>()("Fault", {
  ...fields,
  cause: Schema.optional(Schema.Defect()),
}) {
  override get message(): string {
    return `${this.problem} ${this.hint}`
  }
}

/** Every failure of loopx. `_tag` tells the three apart, and `code` the cause. */
export type LoopxError = InvalidInput | Refused | Fault
