/** How this machine sends notices: a request for a webhook, the shell for a command. */
import { type Fault, Subprocess, Text } from "@loopx/core"
import { Notifications, Project, type Store } from "@loopx/interpreter"
import { Effect, type Scope, Stream } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import * as Output from "../shell/Output.ts"
import * as Webhooks from "./Webhooks.ts"

type Spawner = ChildProcessSpawner.ChildProcessSpawner

/** The notice reaches the command as data only: on standard input and in variables. */
const runCommand = Effect.fnUntraced(function* (command: string, cwd: string, notice: Notifications.Notice) {
  const env = {
    LOOPX_GOAL_ID: notice.goal_id,
    LOOPX_NOTICE_ID: notice.id,
    LOOPX_NOTICE_KIND: notice.kind,
    LOOPX_NOTICE_TODO_ID: notice.todo_id ?? "",
    LOOPX_NOTICE_TITLE: notice.title,
    LOOPX_NOTICE_TEXT: notice.text,
    LOOPX_NOTICE_NEXT: notice.next,
  }
  const stdin = `${JSON.stringify(notice)}\n`
  const { code, complaint } = yield* Subprocess.lines({ ...Subprocess.shell(command), cwd, env, stdin }).pipe(
    Stream.runFold(
      () => ({ code: 0, complaint: "" }),
      (sofar, event) => {
        if (event.type === "exit") return { ...sofar, code: event.code }
        return event.source === "stderr" && event.text.trim() !== "" ? { ...sofar, complaint: event.text } : sofar
      },
    ),
    Effect.mapError(({ problem }) => new Notifications.Undelivered({ reason: problem })),
  )
  if (code === 0) return
  const detail = complaint === "" ? "." : `: ${Text.oneLine(Text.redact(complaint.slice(0, 4000)), 200)}`
  return yield* new Notifications.Undelivered({ reason: `The command exited with ${code}${detail}` })
})

/** For the project at or above `cwd`. */
export const sender = (cwd?: string): Effect.Effect<Notifications.Sender<Spawner>, Fault> =>
  Effect.zipWith(Project.locate(cwd), Webhooks.isHere, ({ root }, isHere) => ({
    reaches: (target) => target.type === "command" || isHere(target.secret),
    send: (target, notice) =>
      target.type === "command" ? runCommand(target.command, root, notice) : Webhooks.post(target.secret, notice),
  }))

const warnOfBacklog = Effect.fnUntraced(function* (goalId: string) {
  for (const channel of yield* Notifications.list({ goalId })) {
    const { length } = yield* Notifications.undelivered({ goalId }, channel.name)
    if (length > 0)
      yield* Output.note(`Channel ${channel.name} has ${length} undelivered. \`loopx notify status\` says why.`)
  }
})

/** Delivers while a long command runs, for one goal or for all, and for five seconds more at most. */
export const inBackground = Effect.fnUntraced(function* ({
  goalId,
  cwd,
}: {
  readonly goalId?: string
  readonly cwd?: string | undefined
}): Effect.fn.Return<void, Fault, Store | Spawner | Scope.Scope> {
  if (goalId !== undefined) yield* Effect.addFinalizer(() => Effect.ignore(warnOfBacklog(goalId)))
  yield* Notifications.serve({ sender: yield* sender(cwd), goalId, flushMs: 5000 })
})
