/** A map of a project made of file names alone. It is a preview until the owner opts in. */
import { readdir } from "node:fs/promises"
import { extname, join } from "node:path"
import { Effect } from "effect"
import { Fault } from "@loopx/core"
import { openGates } from "../facts/Lookup.ts"
import { progressOf } from "../facts/OnboardingProgress.ts"
import { approve, spellerFor } from "../facts/Remedy.ts"
import { asksFor } from "../machines/Next.ts"
import { machine } from "../machines/OnboardingMachine.ts"
import { enforce } from "../machines/Rules.ts"
import { plural } from "../model/Words.ts"
import type { Request } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import { evidenceOf } from "../writes/Evidence.ts"
import { ask } from "../writes/Questions.ts"
import { transact } from "./Authority.ts"

/** What a project holds, going by the names of its files. */
export interface ProjectMap {
  readonly files: number
  /** The project has more than was counted. */
  readonly truncated: boolean
  readonly folders: ReadonlyArray<{ readonly name: string; readonly files: number }>
  readonly extensions: ProjectMap["folders"]
  readonly documents: ReadonlyArray<string>
  readonly manifests: ReadonlyArray<string>
}

const mostEntries = 20_000
const mostListed = 12
const skipped = /^(?:\..*|node_modules|vendor|target|dist|build|venv|__pycache__)$/
const manifest =
  /(?:^|\/)(?:package\.json|pyproject\.toml|Cargo\.toml|go\.mod|pom\.xml|Gemfile|Makefile|CMakeLists\.txt)$/

/** Breadth first, so that what a limit cuts off is deep. Links are not followed. */
const filesUnder = async (root: string): Promise<{ paths: ReadonlyArray<string>; truncated: boolean }> => {
  const paths: Array<string> = []
  const folders = [""]
  for (const folder of folders) {
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch((error: unknown) => {
      if (folder === "") throw error
      return []
    })
    for (const entry of entries.filter(({ name }) => !skipped.test(name))) {
      if (paths.length + folders.length > mostEntries) return { paths, truncated: true }
      if (entry.isDirectory()) folders.push(`${folder}${entry.name}/`)
      else paths.push(`${folder}${entry.name}`)
    }
  }
  return { paths, truncated: false }
}

const tally = (names: ReadonlyArray<string>): ProjectMap["folders"] =>
  [...Map.groupBy(names.filter(Boolean), (name) => name)]
    .map(([name, all]) => ({ name, files: all.length }))
    .sort((a, b) => b.files - a.files || a.name.localeCompare(b.name))
    .slice(0, mostListed)

const survey = (root: string): Effect.Effect<ProjectMap, Fault> =>
  Effect.tryPromise({
    try: () => filesUnder(root),
    catch: (cause) =>
      new Fault({ code: "map_failed", problem: `Could not list ${root}.`, hint: "Check its permissions.", cause }),
  }).pipe(
    Effect.map(({ paths, truncated }) => ({
      files: paths.length,
      truncated,
      folders: tally(paths.map((path) => path.slice(0, path.indexOf("/") + 1))),
      extensions: tally(paths.map((path) => extname(path))),
      documents: paths.filter((path) => /\.(?:md|rst|adoc)$/i.test(path)).slice(0, mostListed),
      manifests: paths.filter((path) => manifest.test(path)).slice(0, mostListed),
    })),
  )

/** No todo needs this scope, so the question holds no work. It is wide enough for its answer to stand. */
const scope = "private_read:project:read_only_map"

/** A map, and whether it was recorded. */
export interface Mapped {
  readonly map: ProjectMap
  readonly reason: string
  /** Null for a preview. */
  readonly evidence_id: string | null
  /** The open question about opting in. */
  readonly gate_id: string | null
  readonly next_command: string | null
}

/** Maps the project at `root`, and records that as evidence if the owner has opted in. Otherwise it asks them, once. */
export const readOnlyMap = (caller: Caller, root: string): Request<Mapped> =>
  Effect.flatMap(Effect.zip(survey(root), spellerFor(caller)), ([map, spell]) =>
    transact(caller, function* (tx) {
      const open = (yield* openGates(tx)).find(({ decision_scope }) => decision_scope === scope)
      const answer = tx.goal.standing_decisions?.findLast((decision) => decision.scope === scope)
      const { interpretation: rule } = yield* enforce(
        machine,
        (yield* progressOf(tx)).state,
        {
          _tag: "Map",
          optIn: open ? "asked" : answer === undefined ? "unasked" : answer.approved ? "approved" : "rejected",
          byOwner: caller.agentId === undefined,
        },
        caller.goalId,
      )
      const preview = { map, reason: rule.observation, evidence_id: null, gate_id: null, next_command: null }
      if (asksFor(rule, "Save")) {
        const folders = map.folders.map(({ name, files }) => `${name} (${files})`).join(", ")
        const summary = `A map of the project: ${plural(map.files, "file")}${folders && `, in ${folders}`}.`
        const evidence = evidenceOf(tx, { kind: "bundle", summary, refs: [...map.manifests, ...map.documents] })
        yield* tx.record({ kind: "read_only_map", summary, rule, evidence: [evidence] })
        return { ...preview, evidence_id: evidence.evidence_id }
      }
      const text = "May loopx record a map of this project in the goal's history? It holds file names and no contents."
      const gate = asksFor(rule, "AskOwner")
        ? yield* ask(tx, { text, topic: "opt_in", decision_scope: scope }, rule)
        : open
      return gate ? { ...preview, gate_id: gate.todo_id, next_command: approve(spell, gate) } : preview
    }),
  )
