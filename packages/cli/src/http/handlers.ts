/** Each route, as one call of a service. */
import { Render } from "@loopx/core"
import {
  Explain,
  Facts,
  Gates,
  Goals,
  Landing,
  Machines,
  Projections,
  Quota,
  Runner,
  Store,
  Todos,
  Transcripts,
  Turns,
} from "@loopx/interpreter"
import { sentenceOf } from "@loopx/interpreter/internal"
import { Effect, Layer, Stream } from "effect"
import { HttpServerResponse } from "effect/http"
import { HttpApiBuilder, OpenApi } from "effect/http-api"
import { mergeConfined } from "../run/landing.ts"
import { Session, answer, callerOf, inGoal, naming } from "./Access.ts"
import { Api } from "./Api.ts"
import type * as Body from "./bodies.ts"
import { changes } from "./changes.ts"
import { failureOf } from "./failure.ts"
import { settingsOf } from "./settings.ts"

const diagrams = (): ReadonlyArray<Body.Diagram> =>
  Object.values(Machines).map((machine) => ({
    name: machine.name,
    summary: machine.summary,
    initial: machine.initial.state,
    states: Object.entries(machine.states).map(([name, meaning]) => ({ name, meaning })),
    edges: Render.edges(machine),
    rules: machine.rules.flatMap(({ name, from, to, because }) =>
      to === undefined ? [] : [{ name, from, to, because }],
    ),
  }))

const project = HttpApiBuilder.group(Api, "project", (handlers) =>
  handlers.handleAll({
    me: () => Session.useSync(({ bearer }) => (bearer === "owner" ? { agent_id: null, goal_id: null } : bearer)),
    status: ({ query }) =>
      Session.use(({ bearer }) =>
        bearer === "owner"
          ? answer(Projections.status(query))
          : inGoal(bearer, (caller) => Effect.map(Projections.goalStatus(caller, query), (one) => ({ goals: [one] }))),
      ),
    gates: () =>
      Session.use(({ bearer }) =>
        answer(
          Effect.gen(function* () {
            const visible = bearer === "owner" ? yield* Goals.list : [bearer]
            const each = yield* Effect.forEach(visible, ({ goal_id }) => Projections.questions({ goalId: goal_id }))
            return { gates: each.flat() }
          }),
        ),
      ),
    events: () =>
      Effect.zipWith(Session, Store, (session, store) => Stream.provideService(changes(session), Store, store)),
    machines: () => Effect.sync(() => ({ machines: diagrams() })),
    openapi: () => Effect.sync(() => HttpServerResponse.jsonUnsafe(OpenApi.fromApi(Api))),
  }),
)

const goals = HttpApiBuilder.group(Api, "goals", (handlers) =>
  handlers.handleAll({
    get: ({ params }) => inGoal(params, Goals.get),
    configure: ({ params, payload }) =>
      inGoal(params, (caller) => Effect.flatMap(settingsOf(payload), (settings) => Goals.configure(caller, settings))),
    pause: ({ params }) => inGoal(params, Goals.pause),
    resume: ({ params }) => inGoal(params, Goals.resume),
    stop: ({ params }) => inGoal(params, Runner.stop),
    landing: ({ params }) => inGoal(params, (caller) => Landing.summary(caller)),
    merge: ({ params }) => inGoal(params, (caller) => Effect.uninterruptible(mergeConfined(caller))),
    pullRequest: ({ params }) => inGoal(params, (caller) => Effect.uninterruptible(Landing.pullRequest(caller))),
    shouldRun: ({ params, query }) =>
      inGoal(params, (caller) =>
        naming(caller, query.agent_id).pipe(
          Effect.flatMap(Quota.shouldRun),
          Effect.map((verdict) => ({ ...verdict })),
        ),
      ),
    explain: ({ params, query: { agent_id, todo_id } }) =>
      inGoal(params, (caller) =>
        Effect.flatMap(naming(caller, agent_id), (agent) =>
          todo_id === undefined ? Explain.decision(agent) : Explain.todo(agent, todo_id),
        ),
      ),
    machines: ({ params, query }) =>
      inGoal(params, (caller) => Effect.flatMap(naming(caller, query.agent_id), Explain.machines)),
    spend: ({ params, query }) =>
      inGoal(params, (caller) => Projections.spend(caller, { hours: query.hours, midnight: query.midnight_ms })),
    spendByTodo: ({ params, query }) => inGoal(params, (caller) => Projections.spendByTodo(caller, query)),
    journal: ({ params, query }) => inGoal(params, (caller) => Projections.journal(caller, query)),
  }),
)

const detailsOf = (edit: typeof Body.TodoDetails.Type): Todos.Details => ({
  text: edit.text,
  priority: edit.priority,
  context: edit.context,
  validationCommand: edit.validation_command,
  dependsOn: edit.depends_on,
  requiredDecisionScopes: edit.required_decision_scopes,
})

const todos = HttpApiBuilder.group(Api, "todos", (handlers) =>
  handlers.handleAll({
    board: ({ params, query }) =>
      inGoal(params, (caller) =>
        Projections.board(caller, { ...query, lanes: query.lane, claimedBy: query.claimed_by }),
      ),
    add: ({ params, payload }) =>
      inGoal(params, (caller) =>
        Todos.add(caller, {
          ...detailsOf(payload),
          text: payload.text,
          claimedBy: payload.claimed_by,
          resumeWhen: payload.resume_when,
          requestId: payload.request_id,
        }),
      ),
    get: ({ params }) => inGoal(params, (caller) => Todos.get(caller, params.todo_id)),
    update: ({ params, payload }) =>
      inGoal(params, (caller) => Todos.revise(caller, params.todo_id, { ...payload, details: detailsOf(payload) })),
    move: ({ params, payload }) => inGoal(params, (caller) => Todos.move(caller, params.todo_id, payload)),
    complete: ({ params, payload }) =>
      inGoal(params, (caller) =>
        Todos.complete(caller, params.todo_id, { ...payload, noFollowup: payload?.no_followup }),
      ),
    block: ({ params, payload }) => inGoal(params, (caller) => Todos.block(caller, params.todo_id, payload.reason)),
    reopen: ({ params }) => inGoal(params, (caller) => Todos.reopen(caller, params.todo_id)),
    promote: ({ params }) => inGoal(params, (caller) => Todos.promote(caller, params.todo_id)),
    supersede: ({ params, payload }) =>
      inGoal(params, (caller) => Todos.supersede(caller, params.todo_id, payload ?? {})),
  }),
)

const gates = HttpApiBuilder.group(Api, "gates", (handlers) =>
  handlers.handleAll({
    list: ({ params, query }) =>
      inGoal(params, (caller) =>
        Effect.map(Projections.questions(caller, { todoId: query.todo_id }), (all) => ({ gates: all })),
      ),
    open: ({ params, payload }) =>
      inGoal(params, (caller) =>
        Gates.open(caller, {
          text: payload.text,
          context: payload.context,
          decisionScope: payload.decision_scope,
          unblocksTodoId: payload.unblocks_todo_id,
          globalGate: payload.global_gate,
        }),
      ),
    approve: ({ params, payload }) => inGoal(params, (caller) => Gates.approve(caller, params.todo_id, payload ?? {})),
    reject: ({ params, payload }) => inGoal(params, (caller) => Gates.reject(caller, params.todo_id, payload ?? {})),
    defer: ({ params, payload }) =>
      inGoal(params, (caller) => Gates.defer(caller, params.todo_id, payload.resume_when)),
  }),
)

const turns = HttpApiBuilder.group(Api, "turns", (handlers) =>
  handlers.handleAll({
    list: ({ params, query }) =>
      inGoal(params, (caller) => Projections.timeline(caller, { ...query, todoId: query.todo_id })),
    begin: ({ params, payload }) =>
      inGoal(params, (caller) =>
        naming(caller, payload?.agent_id).pipe(
          Effect.flatMap((agent) => Turns.begin(agent, payload ?? {})),
          Effect.map((begun) => ({ ...begun, verdict: { ...begun.verdict } })),
        ),
      ),
    get: ({ params }) =>
      inGoal(params, (caller) =>
        Effect.map(Turns.get(caller, params.turn_id), (turn) => ({
          ...turn,
          notices: turn.file_notes?.filter(({ kind }) => kind !== "added").map(sentenceOf),
        })),
      ),
    renew: ({ params, payload }) => inGoal(params, (caller) => Turns.renew(caller, params.turn_id, payload?.usage)),
    settle: ({ params, payload }) => inGoal(params, (caller) => Turns.settle(caller, params.turn_id, payload ?? {})),
    diff: ({ params, query: { path } }) =>
      inGoal(params, (caller) =>
        Effect.map(
          path === undefined ? Turns.diff(caller, params.turn_id) : Turns.fileDiff(caller, params.turn_id, path),
          (diff) => ({ diff }),
        ),
      ),
    files: ({ params }) =>
      inGoal(params, (caller) => Effect.map(Turns.files(caller, params.turn_id), (files) => ({ files }))),
    // The first reading finds a refusal while the status can still say so.
    transcript: ({ params }) =>
      Effect.flatMap(Store, (store) =>
        Effect.flatMap(callerOf(params.goal_id), (caller) =>
          Effect.as(
            Transcripts.read(caller, params.turn_id),
            Transcripts.follow(caller, params.turn_id).pipe(Stream.provideService(Store, store), Stream.ignore),
          ),
        ),
      ).pipe(Effect.catch((error) => Effect.succeed(failureOf(error)))),
    previewRollback: ({ params }) => inGoal(params, (caller) => Facts.previewRollback(caller, params.turn_id)),
    rollback: ({ params, payload }) =>
      inGoal(params, (caller) => Effect.uninterruptible(Facts.rollback(caller, params.turn_id, payload ?? {}))),
  }),
)

export const routes = Layer.provide(HttpApiBuilder.layer(Api), [project, goals, todos, gates, turns])
