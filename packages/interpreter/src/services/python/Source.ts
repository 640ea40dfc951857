/** Reads the Python LoopX's files. Nothing here writes. */
import { existsSync, readFileSync, readdirSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { isAbsolute, join, relative, resolve } from "node:path"
import { Effect, Result, Schema } from "effect"
import { type InvalidInput, Text } from "@loopx/core"
import * as Check from "../../model/Check.ts"
import { digest } from "../../model/Digest.ts"
import { reasonOf } from "../../model/System.ts"
import * as StateFile from "./StateFile.ts"

const largestFile = 256 * 1024 * 1024

const maybe = <S extends Schema.Top>(schema: S) => Schema.optional(Schema.NullOr(schema))
const text = maybe(Schema.String)
const number = maybe(Schema.Finite)
const texts = maybe(Schema.Array(Schema.String))

const Entry = Schema.Struct({
  id: Schema.String,
  status: text,
  repo: text,
  state_file: text,
  parent_goal_id: text,
  guards: texts,
  authority_sources: maybe(Schema.Array(Schema.Unknown)),
  coordination: maybe(Schema.Struct({ registered_agents: texts, write_scope: texts, requires_parent_approval: texts })),
  quota: maybe(Schema.Struct({ compute: number, window_hours: number, slot_minutes: number, allowed_slots: number })),
  execution_profile: maybe(
    Schema.Struct({ outcome_floor: maybe(Schema.Struct({ outcome_markers: texts, surface_only_hints: texts })) }),
  ),
})
export type Entry = typeof Entry.Type

const Registry = Schema.Struct({ common_runtime_root: text, goals: Schema.Array(Entry) })

const Row = Schema.Struct({
  generated_at: Schema.String.check(Schema.makeFilter((at) => !Number.isNaN(Date.parse(at)))),
  classification: Schema.String,
  json_path: text,
  agent_id: text,
  todo_id: text,
  delivery_outcome: text,
  agent_vision: maybe(Schema.Struct({ vision_patch: maybe(Schema.Record(Schema.String, Schema.Unknown)) })),
})

const QuotaEvent = Schema.Struct({
  slots: Schema.Int.check(Schema.isBetween({ minimum: 0, maximum: 1e9 })),
  reason_summary: text,
  voided_run_generated_at: text,
})
const QuotaRun = Schema.Struct({ quota_event: QuotaEvent })

export type Run = typeof Row.Type & {
  /** Names the run in every import. */
  readonly key: string
  readonly quota?: typeof QuotaEvent.Type | undefined
}

/** Something that was left out or changed on the way. */
export interface Note {
  readonly subject: string
  readonly reason: string
}

export interface SourceGoal {
  readonly entry: Entry
  readonly state: StateFile.StateFile
  readonly runs: ReadonlyArray<Run>
  readonly notes: ReadonlyArray<Note>
}

export interface Source {
  readonly goals: ReadonlyArray<SourceGoal>
  /** Goals that could not be read at all. */
  readonly unreadable: ReadonlyArray<Note>
}

/** Where the Python LoopX keeps its state. */
export interface PythonFolders {
  /** The folder that holds `.loopx/registry.json`. */
  readonly project: string
  /** Default: the one that the registry names, else `~/.codex/loopx`. */
  readonly runtimeRoot?: string | undefined
}

const unreadable = (path: string, why: string): InvalidInput =>
  Check.invalid(
    "unreadable_source",
    `Cannot read ${path}: ${Text.oneLine(why, 200)}.`,
    "Give --project the folder that holds .loopx/registry.json, and --runtime-root the one that holds goals/.",
  )

const read = (path: string): Effect.Effect<string, InvalidInput> =>
  Effect.try({
    try: () => {
      const stat = statSync(path, { throwIfNoEntry: false })
      if (!stat?.isFile()) throw new Error("there is no such file")
      if (stat.size > largestFile) throw new Error("it is larger than 256 MiB")
      return readFileSync(path)
    },
    catch: (cause) => unreadable(path, reasonOf(cause)),
  }).pipe(Effect.flatMap((bytes) => Text.decode(bytes, path)))

const parsed = <A>(schema: Schema.Decoder<A>, json: string, where: string): Effect.Effect<A, InvalidInput> =>
  Effect.try({
    try: () => Schema.decodeUnknownSync(schema)(JSON.parse(json)),
    catch: (cause) => unreadable(where, reasonOf(cause)),
  })

const readJson = <A>(schema: Schema.Decoder<A>, path: string): Effect.Effect<A, InvalidInput> =>
  Effect.flatMap(read(path), (json) => parsed(schema, json, path))

const readRun = Effect.fnUntraced(function* (folder: string, line: string, where: string) {
  const row = yield* parsed(Row, line, where)
  // The index holds absolute paths from the machine that wrote it.
  const file = row.json_path?.split(/[\\/]/).at(-1)
  const run: Run = { ...row, key: `python-run:${digest(file, row.generated_at, row.classification, row.agent_id)}` }
  if (!/^quota_slot_(spent|voided)$/.test(row.classification)) return run
  return { ...run, quota: (yield* readJson(QuotaRun, join(folder, file ?? ""))).quota_event }
})

const leftBehind: ReadonlyArray<readonly [name: string, reason: string]> = [
  ["task-leases", "A lease ends with its turn. Claims are kept."],
  ["scheduler-state", "Polling starts again at its shortest interval."],
  [
    "rollout-event-log.jsonl",
    "It is an audit log. Record a merge that a todo waits for with `loopx evidence add --pr-merged`.",
  ],
]

const readRuntime = Effect.fnUntraced(function* (folder: string, notes: Array<Note>) {
  const runs: Array<Run> = []
  if (!existsSync(folder)) {
    notes.push({ subject: "runs and spends", reason: `There is no ${folder}.` })
    return runs
  }
  const index = join(folder, "runs", "index.jsonl")
  for (const [at, line] of (existsSync(index) ? yield* read(index) : "").split("\n").entries()) {
    if (line.trim() === "") continue
    const subject = `runs/index.jsonl:${at + 1}`
    const run = yield* Effect.result(readRun(join(folder, "runs"), line, "the line"))
    if (Result.isSuccess(run)) runs.push(run.success)
    else notes.push({ subject, reason: run.failure.problem })
  }
  const names = yield* Effect.try({ try: () => readdirSync(folder), catch: (cause) => unreadable(folder, `${cause}`) })
  for (const subject of names.filter((name) => name !== "runs" && !name.endsWith(".lock")).toSorted()) {
    notes.push({ subject, reason: leftBehind.find(([name]) => name === subject)?.[1] ?? "loopx has no such file." })
  }
  return runs.toSorted((a, b) => Date.parse(a.generated_at) - Date.parse(b.generated_at))
})

const readGoal = Effect.fnUntraced(function* (entry: Entry, project: string, runtime: string) {
  yield* Check.goalId(entry.id)
  const named = entry.state_file ?? join(".codex", "goals", entry.id, "ACTIVE_GOAL_STATE.md")
  // The project may have moved since the registry recorded its place.
  const inRepo = entry.repo && isAbsolute(named) ? relative(entry.repo, named) : named
  const state = StateFile.parse(yield* read(resolve(project, inRepo.startsWith("..") ? named : inRepo)))
  const notes: Array<Note> = []
  return { entry, state, runs: yield* readRuntime(join(runtime, "goals", entry.id), notes), notes }
})

export const load = Effect.fnUntraced(function* (folders: PythonFolders): Effect.fn.Return<Source, InvalidInput> {
  const project = resolve(folders.project)
  const registry = yield* readJson(Registry, join(project, ".loopx", "registry.json"))
  const root = folders.runtimeRoot ?? registry.common_runtime_root ?? "~/.codex/loopx"
  const runtime = resolve(folders.runtimeRoot ? "." : project, root.replace(/^~(?=\/|$)/, homedir()))
  if (folders.runtimeRoot !== undefined && !existsSync(runtime))
    return yield* unreadable(runtime, "there is no such folder")
  const goals: Array<SourceGoal> = []
  const failures: Array<Note> = []
  for (const entry of registry.goals) {
    const goal = yield* Effect.result(readGoal(entry, project, runtime))
    if (Result.isSuccess(goal)) goals.push(goal.success)
    else failures.push({ subject: `goal ${Text.oneLine(entry.id, 80)}`, reason: goal.failure.problem })
  }
  if (goals.length > 0) return { goals, unreadable: failures }
  return yield* Check.invalid(
    "nothing_to_import",
    `No goal of ${project} can be imported. ${failures[0]?.reason ?? "Its registry lists none."}`,
    "Check the goals in .loopx/registry.json.",
  )
})
