import { Flag } from "effect/cli"
import { optional, toggle } from "../shell/command.ts"

const port = Flag.Int("port").pipe(
  Flag.filter(
    (number) => number >= 0 && number <= 65_535,
    () => "a port from 0 to 65535",
  ),
)

/** For every command that starts the dashboard. */
export const dashboardFlags = {
  port: optional(port, "The dashboard's port (default: 4747, or a free one when that is busy)"),
  noOpen: toggle("no-open", "Print the dashboard's link, and open no browser"),
}
