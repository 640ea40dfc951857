import { text as readAll } from "node:stream/consumers"
import { InvalidInput, Text } from "@loopx/core"
import { type Caller, Goals, Notifications, Project } from "@loopx/interpreter"
import { Spelling } from "@loopx/interpreter/internal"
import { Effect } from "effect"
import { Argument, Flag } from "effect/cli"
import { randomUUID } from "node:crypto"
import * as Delivery from "../notify/Delivery.ts"
import * as Webhooks from "../notify/Webhooks.ts"
import { command, group, repeated } from "../shell/command.ts"
import { badUsage, spelledFlag, textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import { callerFlags, withGoal, writeFlags } from "../shell/project.ts"
import { standardInput } from "../shell/stdio.ts"

const noChannels = "No notifications are set up. Add one with `loopx notify set --webhook URL` or `--command CMD`."

/** A webhook shows only its host. */
const destinationOf = (target: Notifications.Target): Effect.Effect<string> =>
  target.type === "command"
    ? Effect.succeed(Text.redact(target.command))
    : Effect.map(Webhooks.addressOf(target.secret), (url) => url?.host ?? "elsewhere")

const forget = (channel: Notifications.Channel | undefined): Effect.Effect<void> =>
  channel?.target.type === "webhook" ? Webhooks.forget(channel.target.secret) : Effect.void

const backlogOf = (caller: Caller, channel: Notifications.Channel) =>
  Effect.zipWith(Notifications.undelivered(caller, channel.name), Webhooks.isHere, (undelivered, isHere) => ({
    goal_id: caller.goalId,
    name: channel.name,
    failures: channel.failures,
    last_error:
      channel.target.type === "webhook" && !isHere(channel.target.secret)
        ? Webhooks.elsewhere
        : (channel.last_error ?? null),
    retry_at: channel.retry_at ?? null,
    undelivered,
  }))

const set = command("set", {
  description:
    "Send notices to a Slack-compatible webhook or to a command. A new channel starts from now. Setting a channel " +
    "again changes where it sends, and keeps what it has not delivered.",
  examples: [
    "loopx notify set --webhook - < webhook-url.txt",
    `loopx notify set --command 'notify-send -- "$LOOPX_NOTICE_TITLE" "$LOOPX_NOTICE_TEXT"' --on gate_open`,
  ],
  flags: {
    webhook: textFlag("webhook", "URL", "The webhook's address, or - to read it from standard input"),
    command: textFlag("command", "CMD", "A shell command. It gets each notice as JSON on standard input"),
    name: textFlag("name", "NAME", "Tells several channels apart. Default: webhook or command"),
    on: repeated(
      Flag.withMetavar(Flag.Literals("on", Notifications.Kind.literals), "KIND"),
      "Only events of this kind (repeatable)",
    ),
    ...writeFlags,
  },
  run: (input) =>
    withGoal(
      input,
      Effect.fnUntraced(function* (caller) {
        if ((input.webhook === undefined) === (input.command === undefined)) {
          return yield* badUsage(
            "A channel is either a webhook or a command.",
            "Give one of --webhook URL and --command CMD.",
          )
        }
        const address =
          input.webhook === "-"
            ? yield* Effect.flatMap(standardInput, (bytes) => Effect.promise(() => readAll(bytes)))
            : input.webhook
        const url = address === undefined ? undefined : yield* Webhooks.parse(address)
        const secret = randomUUID()
        const target: Notifications.Target =
          input.command === undefined ? { type: "webhook", secret } : { type: "command", command: input.command }
        if (url && !input.dryRun) yield* Webhooks.keep(secret, url)
        const { channel, replaced } = yield* Effect.onError(
          Notifications.set(caller, { name: input.name ?? target.type, target, on: input.on }),
          () => Webhooks.forget(secret),
        )
        if (!input.dryRun) yield* forget(replaced)
        const { name, on } = channel
        return {
          name,
          type: target.type,
          to: url?.host ?? (yield* destinationOf(target)),
          on,
          replaced: replaced !== undefined,
        }
      }),
    ),
  text: ({ name, to, on, replaced }, { dryRun }) =>
    `${dryRun ? (replaced ? "Would change" : "Would add") : replaced ? "Changed" : "Added"} channel ${name}: ` +
    `${on.join(", ")} to ${to}${dryRun ? "" : "\nTry it with `loopx notify test`."}`,
})

const remove = command("remove", {
  description: "Remove a channel, with whatever it has not delivered.",
  examples: ["loopx notify remove webhook"],
  flags: { name: Argument.String("name").pipe(Argument.withDescription("The channel")), ...writeFlags },
  run: (input) =>
    withGoal(input, (caller) => Notifications.remove(caller, input.name)).pipe(
      Effect.flatMap((channel) => (input.dryRun ? Effect.void : forget(channel))),
      Effect.as({ removed: input.name }),
    ),
  text: ({ removed }, { dryRun }) => `${dryRun ? "Would remove" : "Removed"} channel ${removed}.`,
})

const status = command("status", {
  description: "Show the channels, what each has not delivered, and why.",
  examples: ["loopx notify status"],
  alias: "list",
  flags: callerFlags,
  run: (input) =>
    withGoal(input, (caller) =>
      Effect.flatMap(
        Notifications.list(caller),
        Effect.forEach((channel) =>
          Effect.zipWith(backlogOf(caller, channel), destinationOf(channel.target), (backlog, to) => ({
            ...backlog,
            type: channel.target.type,
            to,
            on: channel.on,
          })),
        ),
      ),
    ).pipe(Effect.map((channels) => ({ channels }))),
  text: ({ channels }) =>
    channels
      .map(({ name, to, on, undelivered, last_error, failures, retry_at }) =>
        [
          `${name}: ${on.join(", ")} to ${Text.oneLine(to)}`,
          ...(last_error ? [last_error] : []),
          ...(retry_at ? [`Failed tries: ${failures}. The next is due at ${retry_at}.`] : []),
          undelivered.length === 0
            ? "Nothing is waiting."
            : `${undelivered.length} undelivered. \`loopx notify deliver\` tries now.`,
          ...undelivered.slice(0, 10).map(({ at, title, text }) => `  ${at}  ${Text.oneLine(`${title}. ${text}`, 90)}`),
        ].join("\n  "),
      )
      .join("\n\n") || noChannels,
})

const test = command("test", {
  description: "Send a test notice to every channel, or to one. It exits with 1 if one does not arrive.",
  examples: ["loopx notify test", "loopx notify test --name webhook"],
  flags: { name: textFlag("name", "NAME", "Only this channel"), ...callerFlags },
  run: (input) =>
    withGoal(
      input,
      Effect.fnUntraced(function* (caller) {
        const channels = yield* Notifications.test(caller, { sender: yield* Delivery.sender(), name: input.name })
        if (channels.length === 0) {
          const hint = "Add one with `loopx notify set --webhook URL` or `--command CMD`."
          return yield* new InvalidInput({ code: "no_channel", problem: "No notifications are set up.", hint })
        }
        if (channels.some(({ ok }) => !ok)) yield* Output.exitWith(1)
        return { channels }
      }),
    ),
  text: ({ channels }) => Output.table(channels.map(({ name, error }) => [name, error ?? "Delivered."])),
})

const deliver = command("deliver", {
  description:
    "Deliver what is waiting, for every goal or for one. `run` and `dashboard` do this by themselves; any other " +
    "harness calls it after each turn, as the owner or as an agent. It exits with 1 if something is still undelivered.",
  examples: ["loopx notify deliver", "loopx notify deliver --timeout 10s"],
  flags: {
    timeout: spelledFlag("timeout", "DURATION", Spelling.duration, "Give up after this long (default: 1m)"),
    ...callerFlags,
  },
  // The usual default, the only open goal, would pass over the one that has just closed.
  run: ({ timeout, goalId }) =>
    Effect.gen(function* () {
      const flushMs = (yield* timeout) ?? 60_000
      const goalIds = goalId === undefined ? (yield* Goals.list).map((goal) => goal.goal_id) : [goalId]
      const sender = yield* Delivery.sender()
      let delivered = 0
      const onDelivered = (): void => void delivered++
      yield* Effect.scoped(Notifications.serve({ sender, goalId, flushMs, onDelivered }))
      const backlogs = yield* Effect.forEach(goalIds, (goalId) =>
        Effect.flatMap(
          Notifications.list({ goalId }),
          Effect.forEach((channel) => backlogOf({ goalId }, channel)),
        ),
      )
      const channels = backlogs.flat()
      const undelivered = channels.reduce((sum, channel) => sum + channel.undelivered.length, 0)
      if (undelivered > 0) yield* Output.exitWith(1)
      return { delivered, undelivered, channels }
    }).pipe(Effect.provide(Project.layerStore())),
  text: ({ delivered, channels }) =>
    channels.length === 0
      ? noChannels
      : [
          `Delivered ${delivered}.`,
          ...channels
            .filter(({ undelivered }) => undelivered.length > 0)
            .map(
              ({ goal_id, name, undelivered, last_error }) =>
                `${goal_id}, channel ${name}: ${undelivered.length} undelivered. ${last_error ?? "The time ran out."}`,
            ),
        ].join("\n"),
})

export default group(
  "notify",
  "Be told when a gate opens, a todo is blocked, a cap is reached, a host or a run fails, or a goal closes.",
  [set, test, status, deliver, remove],
)
