/** The pi plugin. It is bundled with all that it needs, so that pi installs it without any dependency. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import { Text } from "@loopx/core"
import { findProject } from "@loopx/interpreter/internal"
import { completes, subcommands, turnType } from "../wiring.ts"
import guard from "./guard.ts"
import { once } from "./once.ts"
import type { Session } from "./session.ts"

/** The goal half. Effect and the database are loaded only where there is a project. */
const goals = once("loopx-goals", (pi) => {
  let session: Promise<Session> | undefined

  const attach = (ctx: ExtensionContext): Promise<Session> | undefined => {
    if (session === undefined && (process.env.LOOPX_STATE_DIR || findProject(ctx.cwd)))
      session = import("./session.ts").then(({ openSession }) => openSession(pi, ctx))
    return session
  }

  pi.on("session_start", async (_, ctx) => void (await attach(ctx)))
  // The project may have been made since.
  pi.on("input", async (_, ctx) => void (await attach(ctx)))
  pi.on("session_shutdown", async () => (await session)?.close())

  // A turn's prompt is a screenful, so it is folded into a line until the user expands it.
  pi.registerMessageRenderer(turnType, ({ details }, { expanded }, theme) => {
    if (expanded || typeof details !== "string") return undefined
    // A line must not be wider than the screen, and a character may take two columns.
    const columnsEach = /^[ -~]*$/.test(details) ? 1 : 2
    const line = (width: number): string => Text.oneLine(details, Math.floor((width - 2) / columnsEach))
    return { render: (width) => [` ${theme.fg("accent", theme.bold(line(width)))}`], invalidate: () => {} }
  })

  pi.registerCommand("loopx", {
    description: "See the loopx goal, answer its questions, and start or stop working through it",
    getArgumentCompletions: (prefix) =>
      Object.entries(subcommands)
        .filter(([name]) => completes(name, prefix))
        .map(([name, description]) => ({ value: name, label: name, description })),
    handler: async (args, ctx) => {
      const attached = await attach(ctx)
      if (attached) return attached.command(args)
      ctx.ui.notify(
        "There is no loopx goal here. Start one with `loopx start PLAN.md`, or `loopx connect --objective TEXT`.",
        "warning",
      )
    },
  })
})

export default (pi: ExtensionAPI): void => {
  guard(pi)
  goals(pi)
}
