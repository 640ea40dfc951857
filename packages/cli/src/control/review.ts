/** Who reviews, as flags and as text. A goal saves them, and a run may override them. */
import type { Goal, Goals } from "@loopx/interpreter"
import { Flag } from "effect/cli"
import { optional } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"

export const reviewFlags = {
  review: optional(Flag.Boolean("review"), "Have each change reviewed in a new session; --no-review turns it off"),
  reviewHost: textFlag("review-host", "HOST", "The agent that reviews (default: the one that works)"),
  reviewModel: textFlag("review-model", "MODEL", "The reviewer's model"),
  reviewCommand: textFlag(
    "review-command",
    "CMD",
    "A shell command that reviews; with --review-host, that host's program",
  ),
}

export type ReviewChoice = Pick<Goals.Settings, keyof typeof reviewFlags>

export const describeReviewer = ({ reviewed, review_host, review_model, review_command }: Goal): string | undefined =>
  reviewed
    ? [review_command ?? review_host ?? "the same host, in a new session", review_model].filter(Boolean).join(", ")
    : undefined
