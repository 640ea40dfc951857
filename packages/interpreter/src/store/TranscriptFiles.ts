/** Transcripts as files, `GOAL/TURN.jsonl`. Each write is synchronous, so a run that is killed loses no line. */
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { Config, Effect, Layer, Schema } from "effect"
import { Fault, Text } from "@loopx/core"
import { reasonOf } from "../model/System.ts"
import { type Key, Storage, type StorageService } from "./TranscriptStorage.ts"

const hour = 3_600_000

const keptDays = Config.schema(Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0)), "LOOPX_TRANSCRIPT_DAYS").pipe(
  Config.withDefault(14),
)

const badDays = new Fault({
  code: "transcript_failed",
  problem: "LOOPX_TRANSCRIPT_DAYS is not a number of days, so no transcript is kept and none is pruned.",
  hint: "Set it to a number, such as 14.",
})

/** An agent inherits these, and may print one without its name. Each is written as it would stand in JSON. */
const secretsOfEnvironment = (): ReadonlyArray<string> =>
  Object.entries(process.env).flatMap(([name, value = ""]) =>
    Text.namesSecret(name) && value.length >= 12 && !/^\/|^[a-z_]+$|^[\d.]+$/.test(value)
      ? [JSON.stringify(value).slice(1, -1)]
      : [],
  )

const prune = (folder: string, before: number): void => {
  for (const file of fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, withFileTypes: true }) : []) {
    if (!file.isFile() || !file.name.endsWith(".jsonl")) continue
    const path = join(file.parentPath, file.name)
    if ((fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < before) fs.rmSync(path, { force: true })
  }
}

const readFrom = (path: string, position: number): Buffer => {
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0
  const bytes = Buffer.alloc(Math.max(0, size - position))
  if (bytes.length === 0) return bytes
  const file = fs.openSync(path, "r")
  try {
    return bytes.subarray(0, fs.readSync(file, bytes, { position }))
  } finally {
    fs.closeSync(file)
  }
}

const make = (folder: string): StorageService => {
  const pathOf = ({ goalId, turnId }: Key): string =>
    join(folder, encodeURIComponent(goalId), `${encodeURIComponent(turnId)}.jsonl`)
  const onDisk = <A>(work: () => A): Effect.Effect<A, Fault> =>
    Effect.try({
      try: work,
      catch: (cause) =>
        new Fault({
          code: "transcript_failed",
          problem: `Could not use the transcripts in ${folder}: ${reasonOf(cause)}.`,
          hint: "Check the folder's permissions and the disk's free space.",
          cause,
        }),
    })
  let prunedAt = 0
  let secrets: ReadonlyArray<string> | undefined

  const start = (place: Key, days: number): void => {
    // Files are dated by the system's clock, whichever clock the run has.
    const now = Date.now()
    if (now - prunedAt > hour) {
      prunedAt = now
      prune(folder, now - days * 24 * hour)
    }
    if (days === 0) return
    // With a shared database there may be no state folder around it that git ignores.
    if (fs.mkdirSync(dirname(pathOf(place)), { recursive: true, mode: 0o700 }))
      fs.writeFileSync(join(folder, ".gitignore"), "*\n")
    fs.writeFileSync(pathOf(place), "", { mode: 0o600 })
  }

  return {
    start: (place) =>
      keptDays.pipe(
        Effect.mapError(() => badDays),
        Effect.flatMap((days) => onDisk(() => start(place, days))),
      ),
    append: (place, lines) =>
      onDisk(() => {
        if (!fs.existsSync(pathOf(place))) return
        secrets ??= secretsOfEnvironment()
        fs.appendFileSync(
          pathOf(place),
          secrets.reduce((masked, secret) => masked.replaceAll(secret, "[redacted]"), lines),
        )
      }),
    read: (place, position) =>
      onDisk(() => {
        const bytes = readFrom(pathOf(place), position)
        const whole = bytes.lastIndexOf("\n") + 1
        return { lines: bytes.toString("utf8", 0, whole), next: position + whole }
      }),
  }
}

/** Keeps transcripts in this folder, for `LOOPX_TRANSCRIPT_DAYS` days: 14 by default, and none at 0. */
export const layer = (folder: string): Layer.Layer<never> => Layer.sync(Storage, () => make(folder))
