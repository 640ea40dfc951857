import { InvalidInput, type LoopxError } from "@loopx/core"
import { Goals, Project, Quota, type Store } from "@loopx/interpreter"
import { Effect, Layer } from "effect"
import { Flag } from "effect/cli"
import { Tokens, type TokensService, layer } from "../http/Tokens.ts"
import * as Output from "../shell/Output.ts"
import { command, group, optional, toggle } from "../shell/command.ts"
import { badUsage } from "../shell/flags.ts"
import type { Platform } from "../shell/platform.ts"
import { goalFlag, ownerOnly } from "../shell/project.ts"

const withTokens = <A>(
  body: (tokens: TokensService) => Effect.Effect<A, LoopxError, Store>,
): Effect.Effect<A, LoopxError, Platform> =>
  Effect.andThen(
    ownerOnly("manage tokens"),
    Effect.provide(Tokens.use(body), Layer.merge(Project.layerStore(), layer())),
  )

const whose = { ...goalFlag, agentId: optional(Flag.String("agent-id"), "The agent, if there are several") }

const create = command("create", {
  description: "Make an agent's token for the HTTP API. It is shown once, and replaces the one that the agent had.",
  examples: ["loopx token create --agent-id remote"],
  flags: whose,
  run: ({ goalId, agentId }) =>
    withTokens(
      Effect.fnUntraced(function* (tokens) {
        // A verdict names the only agent, and refuses one that is not registered.
        const { goal_id, agent_id } = yield* Quota.shouldRun({ goalId: yield* Goals.resolve(goalId), agentId })
        return { goal_id, agent_id, token: yield* tokens.create(goal_id, agent_id) }
      }),
    ),
  text: ({ token }) => token,
})

const owner = command("owner", {
  description: "Print the owner's token, which may do everything.",
  examples: ["loopx token owner"],
  flags: {},
  run: () => withTokens((tokens) => Effect.map(tokens.owner, (token) => ({ token }))),
  text: ({ token }) => token,
})

const list = command("list", {
  description: "List the agents that have a token.",
  examples: ["loopx token list"],
  flags: {},
  run: () => withTokens((tokens) => Effect.map(tokens.list, (all) => ({ tokens: all }))),
  text: ({ tokens }) =>
    tokens.length === 0
      ? "No agent has a token. Make one with `loopx token create`."
      : Output.table([["GOAL", "AGENT", "MADE"], ...tokens.map((one) => [one.goal_id, one.agent_id, one.created_at])]),
})

const revoke = command("revoke", {
  description: "Make a token useless at once, also for a dashboard that is running.",
  examples: ["loopx token revoke --agent-id remote", "loopx token revoke --owner"],
  flags: { ...whose, owner: toggle("owner", "The owner's token. A new one is made when it is next needed") },
  run: ({ goalId, agentId, owner }) =>
    withTokens(
      Effect.fnUntraced(function* (tokens) {
        if (owner === (agentId !== undefined)) {
          return yield* badUsage("Say whose token is to go.", "Give either --agent-id ID or --owner.")
        }
        if (agentId === undefined) return { revoked: yield* tokens.revokeOwner }
        if (yield* tokens.revoke(yield* Goals.resolve(goalId), agentId)) return { revoked: true }
        return yield* new InvalidInput({
          code: "no_token",
          problem: `Agent "${agentId}" has no token for that goal.`,
          hint: "Run `loopx token list` to see who has one.",
        })
      }),
    ),
  text: ({ revoked }) => (revoked ? "Revoked." : "There was no such token."),
})

export default group("token", "Make and revoke tokens for the HTTP API.", [create, owner, list, revoke])
