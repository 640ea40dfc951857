/** The pi plugin. It is bundled with all that it needs, so that pi installs it without any dependency. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import { findProject } from "@loopx/interpreter/internal"
import { completes, subcommands } from "../wiring.ts"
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

  pi.registerCommand("loopx", {
    description: "See the loopx goal, answer its questions, and start or stop working through it",
    getArgumentCompletions: (prefix) =>
      Object.entries(subcommands)
        .filter(([name]) => completes(name, prefix))
        .map(([name, description]) => ({ value: name, label: name, description })),
    handler: async (args, ctx) => {
      const attached = await attach(ctx)
      if (attached) return attached.command(args)
      ctx.ui.notify("There is no loopx goal here. Start one with `loopx connect --objective TEXT`.", "warning")
    },
  })
})

export default (pi: ExtensionAPI): void => {
  guard(pi)
  goals(pi)
}
