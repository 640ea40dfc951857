import { type LoopxError, Text } from "@loopx/core"
import {
  type Caller,
  type ChangedFile,
  type Request,
  type Store,
  Transcripts,
  type Turn,
  Turns,
} from "@loopx/interpreter"
import { Spelling, assuranceLines, invalid } from "@loopx/interpreter/internal"
import { Effect, Stream } from "effect"
import { dollars, fields, grouped, indent, lines, moment } from "../control/words.ts"
import { cachedOf, diffOf, fileLines, outcomeOf, seconds, settledLines, warningsOf } from "../run/lines.ts"
import { describeEntry } from "../run/transcript.ts"
import * as Output from "../shell/Output.ts"
import { command, toggle } from "../shell/command.ts"
import { flagOrWord, given, spelledFlag, textFlag } from "../shell/flags.ts"
import { goalFlag, withWorkspace } from "../shell/project.ts"

type Logged = Turn & {
  readonly patch?: string
  readonly files?: ReadonlyArray<ChangedFile>
  readonly transcript?: ReadonlyArray<Transcripts.Entry>
}

const fileLine = ({ status, path, old_path, old_mode, new_mode, insertions, deletions, binary }: ChangedFile): string =>
  [
    status.padEnd(8),
    Text.oneLine(old_path === undefined ? path : `${old_path} -> ${path}`, 1000),
    binary ? "binary" : `+${insertions} -${deletions}`,
    old_mode && new_mode && old_mode !== new_mode && `mode ${old_mode} -> ${new_mode}`,
  ]
    .filter(Boolean)
    .join("  ")

const heading = (turn: Turn): string =>
  `${turn.turn_id}  ${moment(turn.started_at)}  ${turn.agent_id}  ${[turn.todo_id, turn.title].filter(Boolean).join("  ")}${turn.rolled_back ? "  (rolled back)" : ""}`

const inBrief = (turn: Logged): string => {
  const { claim, evidence_id } = turn
  const evidence = evidence_id && [evidence_id, ...(claim?.evidence ?? [])].join(", ")
  const body = turn.outcome ? lines(settledLines(turn), evidence && `evidence: ${Text.oneLine(evidence)}`) : "running"
  return lines(heading(turn), indent(body), turn.patch && indent(turn.patch, 4))
}

const inFull = (turn: Logged): string => {
  const { usage, claim } = turn
  return lines(
    heading(turn),
    fields([
      ["Outcome", `${outcomeOf(turn)}. ${turn.summary ?? ""}`],
      ["Warnings", warningsOf(turn)],
      ["Found", assuranceLines(turn)],
      ["Claim", claim && (claim.note ?? "Done.")],
      ["Evidence", [turn.evidence_id, ...(claim?.evidence ?? [])].filter(Boolean).join(", ")],
      ["Change", [diffOf(turn), turn.commit && `commit ${turn.commit.slice(0, 12)}`].filter(Boolean).join(", ")],
      ["Notes", fileLines(turn.file_notes)],
      [
        "Used",
        usage &&
          `${dollars(usage.cost_usd)}, ${grouped(usage.input_tokens)} tokens in${cachedOf(usage)}, ${grouped(usage.output_tokens)} out, ${seconds(usage.time_ms)}, ${turn.spent ? "one" : "no"} slot`,
      ],
      ["Guard", turn.interventions?.map(({ kind, finding }) => `${kind}: ${finding}`)],
    ]),
    ...(turn.checks ?? []).map(({ command, exit_code, output }) =>
      `\n$ ${Text.oneLine(command)}  (${exit_code === null ? "timed out" : `exit ${exit_code}`})\n${indent(output)}`.trimEnd(),
    ),
    turn.output && `\nThe agent's last words\n${indent(turn.output)}`,
    turn.files?.length ? `\nFiles\n${indent(turn.files.map(fileLine).join("\n"))}` : undefined,
    turn.patch && `\nDiff\n${indent(turn.patch)}`,
  )
}

/** A transcript that was followed has been printed by now. */
const inSteps = ({ turn_id, transcript, patch }: Logged): string =>
  lines(
    transcript?.length === 0 &&
      `${turn_id} has no transcript here. It stays on the machine that ran the turn, until it is pruned.`,
    ...(transcript ?? []).map(describeEntry),
    patch && `\nDiff\n${indent(patch)}`,
  )

const withTranscript = (caller: Caller, turn: Turn): Request<Logged> =>
  Effect.map(Transcripts.read(caller, turn.turn_id), (transcript) => ({ ...turn, transcript }))

/** Prints each entry as it comes, in JSON a line each, and gives the turn as it ended. */
const followed = Effect.fnUntraced(function* (
  caller: Caller,
  { turn_id }: Turn,
): Effect.fn.Return<Logged, LoopxError, Store> {
  const printed = Stream.tap(Transcripts.follow(caller, turn_id), (entry) => Output.print(entry, describeEntry))
  const count = yield* Stream.runCount(printed)
  return { ...(yield* Turns.get(caller, turn_id)), ...(count === 0 && { transcript: [] }) }
})

export default command("log", {
  description: "Show turns, newest first, with their evidence, diff size and cost. Name one to see all of it.",
  examples: [
    "loopx log",
    "loopx log turn_004 --patch",
    "loopx log turn_004 --transcript --follow",
    "loopx log --todo-id todo_002",
  ],
  flags: {
    turnId: flagOrWord("turn-id", "ID", "One turn, in full"),
    todoId: textFlag("todo-id", "ID", "Only the turns at this todo"),
    limit: spelledFlag("limit", "N", Spelling.count, "The most turns to show (default: 20)"),
    patch: toggle("patch", "Show each turn's diff. For a delivered turn, that of its commit"),
    file: textFlag("file", "PATH", "Show all of one file's diff, in the turn that is named"),
    transcript: toggle("transcript", "Show all that happened in the turn (default: the latest), step by step"),
    follow: toggle("follow", "Show the transcript as it grows, until the turn has settled"),
    ...goalFlag,
  },
  run: (input) =>
    Effect.gen(function* () {
      const [turnId, limit = 20] = [yield* given(input.turnId), yield* input.limit]
      if (input.file !== undefined && turnId === undefined)
        return yield* invalid(
          "turn_needed",
          "--file needs a turn.",
          "Name one, as in `loopx log turn_004 --file PATH`.",
        )
      return yield* withWorkspace(input, (caller) =>
        Effect.gen(function* () {
          const withPatch = Effect.fnUntraced(function* (turn: Logged) {
            if (input.file !== undefined)
              return { ...turn, patch: yield* Turns.fileDiff(caller, turn.turn_id, input.file) }
            return input.patch ? { ...turn, patch: yield* Turns.diff(caller, turn.turn_id) } : turn
          })
          const found: ReadonlyArray<Logged> =
            turnId === undefined
              ? yield* Turns.list(caller, { todoId: input.todoId, limit: input.transcript || input.follow ? 1 : limit })
              : [{ ...(yield* Turns.get(caller, turnId)), files: yield* Turns.files(caller, turnId) }]
          const read = input.follow ? followed : input.transcript ? withTranscript : undefined
          const turns = read ? yield* Effect.forEach(found, (turn) => read(caller, turn)) : found
          return { goal_id: caller.goalId, turns: yield* Effect.forEach(turns, withPatch) }
        }),
      )
    }),
  text: ({ turns }, { turnId, transcript, follow }) => {
    if (turns.length === 0) return "No turn has run yet. Start with `loopx run --host pi`."
    const isNamed = (turnId.word ?? turnId.flag.value) !== undefined
    return turns.map(transcript || follow ? inSteps : isNamed ? inFull : inBrief).join("\n\n")
  },
})
