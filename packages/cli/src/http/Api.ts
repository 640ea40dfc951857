/** Every route under `/api`. The OpenAPI document and the checks of each request are made from this. */
import { ChangedFile, Explain, Landing, Projections, Transcripts } from "@loopx/interpreter"
import { type Context, Schema } from "effect"
import { HttpApi, HttpApiEndpoint, HttpApiGroup, HttpApiSchema, OpenApi } from "effect/http-api"
import { Access } from "./Access.ts"
import * as Body from "./bodies.ts"
import { Change } from "./changes.ts"

const { get, post, patch } = HttpApiEndpoint
const { Goal, Todo, Turn, text, whole } = Body

const goal = { goal_id: Schema.String }
const todo = { ...goal, todo_id: Schema.String }
const turn = { ...goal, turn_id: Schema.String }
const limit = whole(1, 200)

const about = (summary: string): Context.Context<never> => OpenApi.annotations({ summary })
/** A body that may be left out. */
const maybe = <S extends Schema.Top>(body: S) => [body, HttpApiSchema.NoContent] as const

const project = HttpApiGroup.make("project").add(
  get("me", "/me", { success: Body.Viewer }).annotateMerge(about("Whose token this is. The owner's has nulls.")),
  get("status", "/status", { query: { limit }, success: Projections.Status }).annotateMerge(
    about("Every goal that the token may see, at a glance."),
  ),
  get("gates", "/gates", { success: Body.Questions }).annotateMerge(
    about("The undecided questions of every goal that the token may see."),
  ),
  get("events", "/events", { success: HttpApiSchema.StreamSse({ data: Change }) }).annotateMerge(
    about("Server-sent events: each goal's last event number, now and whenever it changes."),
  ),
  get("machines", "/machines", { success: Schema.Struct({ machines: Schema.Array(Body.Diagram) }) }).annotateMerge(
    about("The states and transitions of the control plane's machines."),
  ),
  get("openapi", "/openapi.json", { success: Schema.Unknown }).annotateMerge(about("This document.")),
)

const goals = HttpApiGroup.make("goals")
  .add(
    get("get", "/", { params: goal, success: Body.GoalWithAgents }).annotateMerge(about("Settings and agents.")),
    patch("configure", "/", { params: goal, payload: Body.Settings, success: Goal }).annotateMerge(
      about("Change the budget or the checks. Owner only."),
    ),
    post("pause", "/pause", { params: goal, success: Goal }).annotateMerge(about("Begin no more turns. Owner only.")),
    post("resume", "/resume", { params: goal, success: Goal }).annotateMerge(about("End a pause. Owner only.")),
    post("stop", "/stop", { params: goal, success: Body.Stopping }).annotateMerge(
      about("End the goal's runs and their live turns. Owner only."),
    ),
    get("landing", "/landing", { params: goal, success: Landing.Summary }).annotateMerge(
      about("The delivered work, what backs it, and what to read first."),
    ),
    post("merge", "/landing/merge", { params: goal, success: Body.Merged }).annotateMerge(
      about("Merge the goal's branch into its base, if the checks pass on the result. Owner only."),
    ),
    post("pullRequest", "/landing/pull-request", { params: goal, success: Body.Opened }).annotateMerge(
      about("Push the goal's branch and open a pull request. Owner only."),
    ),
    get("shouldRun", "/should-run", { params: goal, query: { agent_id: text }, success: Body.Verdict }).annotateMerge(
      about("Whether a turn is worth running now."),
    ),
    get("explain", "/explain", {
      params: goal,
      query: { agent_id: text, todo_id: text },
      success: Explain.Explanation,
    }).annotateMerge(about("Why the next turn runs or does not, or why a todo stands where it does.")),
    get("machines", "/machines", {
      params: goal,
      query: { agent_id: text },
      success: Explain.MachineStates,
    }).annotateMerge(about("Each machine's current state.")),
    get("spend", "/spend", {
      params: goal,
      query: { hours: whole(1, 87_600), midnight_ms: whole(0, Number.MAX_SAFE_INTEGER) },
      success: Projections.Spend,
    }).annotateMerge(about("Usage over time, validated apart from wasted.")),
    get("spendByTodo", "/spend/todos", {
      params: goal,
      query: { turns: whole(1) },
      success: Projections.SpendByTodo,
    }).annotateMerge(about("What each todo used in the latest turns, 100 unless told.")),
    get("journal", "/journal", {
      params: goal,
      query: { after: whole(0), limit },
      success: Projections.Journal,
    }).annotateMerge(about("The events after a number, oldest first.")),
  )
  .prefix("/goals/:goal_id")

const todos = HttpApiGroup.make("todos")
  .add(
    get("board", "/", {
      params: goal,
      query: {
        lane: Schema.optionalKey(Schema.Array(Projections.Lane)),
        claimed_by: text,
        search: text,
        offset: whole(0),
        limit,
      },
      success: Projections.Board,
    }).annotateMerge(about("A page of each lane of todos.")),
    post("add", "/", { params: goal, payload: Body.NewTodo, success: Todo }).annotateMerge(about("Add a todo.")),
    get("get", "/:todo_id", { params: todo, success: Projections.Card }).annotateMerge(about("One todo.")),
    patch("update", "/:todo_id", { params: todo, payload: Body.TodoEdit, success: Todo }).annotateMerge(
      about(
        "Edit a todo, give its agent a note, or reopen it, all at once. It is refused unless `expected` still holds.",
      ),
    ),
    post("move", "/:todo_id/move", { params: todo, payload: Body.Destination, success: Todo }).annotateMerge(
      about("Put it right before or after another in the running order. Owner only."),
    ),
    post("complete", "/:todo_id/complete", {
      params: todo,
      payload: maybe(Body.Claim),
      success: Body.Completion,
    }).annotateMerge(about("The owner's word that it is done, or an agent's claim, which loopx validates.")),
    post("block", "/:todo_id/block", {
      params: todo,
      payload: Schema.Struct({ reason: Schema.String }),
      success: Todo,
    }).annotateMerge(about("Report a blocker.")),
    post("reopen", "/:todo_id/reopen", { params: todo, success: Todo }).annotateMerge(about("Open it again.")),
    post("promote", "/:todo_id/promote", { params: todo, success: Todo }).annotateMerge(about("Accept a suggestion.")),
    post("supersede", "/:todo_id/supersede", {
      params: todo,
      payload: maybe(Schema.Struct({ reason: text, replacement: text })),
      success: Schema.Struct({ todo: Todo, replacement: Schema.optional(Schema.NullOr(Todo)) }),
    }).annotateMerge(about("Drop a todo, or replace it.")),
  )
  .prefix("/goals/:goal_id/todos")

const gates = HttpApiGroup.make("gates")
  .add(
    get("list", "/", { params: goal, query: { todo_id: text }, success: Body.Questions }).annotateMerge(
      about("The undecided questions, with the first ten todos that each holds. With an id, that one with all."),
    ),
    post("open", "/", { params: goal, payload: Body.NewGate, success: Todo }).annotateMerge(about("Ask the owner.")),
    post("approve", "/:todo_id/approve", {
      params: todo,
      payload: maybe(Schema.Struct({ answer: text })),
      success: Body.Decided,
    }).annotateMerge(about("Say yes. Owner only.")),
    post("reject", "/:todo_id/reject", {
      params: todo,
      payload: maybe(Schema.Struct({ answer: text, instead: text })),
      success: Body.Decided,
    }).annotateMerge(about("Say no. Owner only.")),
    post("defer", "/:todo_id/defer", {
      params: todo,
      payload: Schema.Struct({ resume_when: Schema.String }),
      success: Body.Decided,
    }).annotateMerge(about("Be asked again when a condition is met. Owner only.")),
  )
  .prefix("/goals/:goal_id/gates")

const turns = HttpApiGroup.make("turns")
  .add(
    get("list", "/", {
      params: goal,
      query: { todo_id: text, before: whole(1), limit },
      success: Projections.Timeline,
    }).annotateMerge(about("A page of turns, newest first.")),
    post("begin", "/", { params: goal, payload: maybe(Body.Begin), success: Body.Begun }).annotateMerge(
      about("Begin a turn if the quota calls for one."),
    ),
    get("get", "/:turn_id", { params: turn, success: Body.TurnInFull }).annotateMerge(about("One turn.")),
    post("renew", "/:turn_id/renew", {
      params: turn,
      payload: maybe(Body.Progress),
      success: Body.Renewed,
    }).annotateMerge(about("Keep the lease, note the usage so far, and learn whether a cap is reached.")),
    post("settle", "/:turn_id/settle", { params: turn, payload: maybe(Body.Report), success: Turn }).annotateMerge(
      about("Have loopx validate and settle the turn. It is safe to repeat."),
    ),
    get("diff", "/:turn_id/diff", {
      params: turn,
      query: { path: text },
      success: Schema.Struct({ diff: Schema.String }),
    }).annotateMerge(
      about("What a turn changed, as a patch in which long files are cut. With a path, all of that file's."),
    ),
    get("files", "/:turn_id/files", {
      params: turn,
      success: Schema.Struct({ files: Schema.Array(ChangedFile) }),
    }).annotateMerge(about("Every file that a turn changed. For a delivered turn, those of its commit.")),
    get("transcript", "/:turn_id/transcript", {
      params: turn,
      success: HttpApiSchema.StreamSse({ data: Transcripts.Entry }),
    }).annotateMerge(about("Server-sent events: the turn's transcript from its start until it settles. Owner only.")),
    get("previewRollback", "/:turn_id/rollback", { params: turn, success: Body.RollbackPreview }).annotateMerge(
      about("What rolling the turn back would do, or why it would be refused."),
    ),
    post("rollback", "/:turn_id/rollback", {
      params: turn,
      payload: maybe(Schema.Struct({ reason: text })),
      success: Body.RolledBack,
    }).annotateMerge(about("Undo a turn's changes. Owner only.")),
  )
  .prefix("/goals/:goal_id/turns")

const description =
  "The owner's token may do everything. An agent's token acts as that agent in one goal. With the header " +
  "`Loopx-Turn-Id`, an agent's write is refused once that turn has settled."

export class Api extends HttpApi.make("loopx")
  .add(project, goals, todos, gates, turns)
  .middleware(Access)
  .prefix("/api")
  // A misspelt field would otherwise be dropped without a word.
  .annotate(HttpApi.PayloadParseOptions, { onExcessProperty: "error" })
  .annotate(HttpApi.QueryParseOptions, { onExcessProperty: "error" })
  .annotateMerge(OpenApi.annotations({ title: "loopx", version: "1", description })) {}
