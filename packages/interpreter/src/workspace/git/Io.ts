/** The effect type of this folder's file and git work, and the few file operations that all of it shares. */
import { type Stats, existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { Effect, FileSystem, Option, PlatformError, Schema } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { Fault, type LoopxError } from "@loopx/core"
import { reasonOf } from "../../model/System.ts"

export type Platform = FileSystem.FileSystem | ChildProcessSpawner.ChildProcessSpawner
export type Task<A> = Effect.Effect<A, LoopxError | PlatformError.PlatformError, Platform>
export type Steps<A> = Effect.fn.Return<A, LoopxError | PlatformError.PlatformError, Platform>

const failedWith = (reason: string, cause: unknown): Fault =>
  new Fault({
    code: "workspace_failed",
    problem: `Could not work with the project's files: ${reason}.`,
    hint: "Check the disk's free space and the folder's permissions, then try again.",
    cause,
  })

export const toLoopxError = (cause: LoopxError | PlatformError.PlatformError): LoopxError =>
  cause instanceof PlatformError.PlatformError ? failedWith(cause.message, cause) : cause

/**
 * Runs Node's own blocking calls. A turn makes about a hundred on small files, and the `FileSystem` service would hand
 * each to another thread and back, which takes many times as long as the call.
 */
export const onDisk = <A>(work: () => A): Effect.Effect<A, Fault> =>
  Effect.try({ try: work, catch: (cause) => failedWith(reasonOf(cause), cause) })

/** Makes the folder of a file, if there is none, and gives the file. */
export const withFolder = (file: string, mode?: number): string =>
  existsSync(dirname(file)) ? file : (mkdirSync(dirname(file), { recursive: true, mode }), file)

export const exists = (path: string): Task<boolean> => Effect.sync(() => existsSync(path))

/** For a folder that may be large. */
export const remove = (path: string): Task<void> =>
  FileSystem.FileSystem.use((fs) => fs.remove(path, { recursive: true, force: true }))

/** For loopx's own few files. */
export const discard = (path: string): Task<void> => onDisk(() => rmSync(path, { recursive: true, force: true }))

const statOf = (path: string): Task<Stats | undefined> =>
  Effect.orElseSucceed(
    onDisk(() => lstatSync(path, { throwIfNoEntry: false })),
    () => undefined,
  )

export const modifiedAt = (path: string): Task<number | undefined> =>
  Effect.map(statOf(path), (stat) => stat?.mtime.getTime())

/**
 * Whether a file was written or removed after a time. A removal shows in the time of the folder.
 * `mv` and `cp -p` keep a file's old date, so one that is dated before `workBegan` is judged by when it arrived.
 */
export const changedAfter = (time: number, path: string, workBegan = -Infinity): Task<boolean> =>
  Effect.flatMap(statOf(path), (stat) => {
    if (stat === undefined) return dirname(path) === path ? Effect.succeed(false) : changedAfter(time, dirname(path))
    return Effect.succeed((stat.mtimeMs < workBegan ? stat.ctime : stat.mtime).getTime() > time)
  })

const parsed = Option.liftThrowable((text: string): unknown => JSON.parse(text))

/** Undefined where the file is missing, or was torn by a power cut. */
export const readJson = <A>(path: string, schema: Schema.Codec<A, unknown>): Task<A | undefined> =>
  onDisk(() => {
    const json = existsSync(path) ? parsed(readFileSync(path, "utf8")) : Option.none()
    return Option.getOrUndefined(Option.flatMap(json, (value) => Schema.decodeUnknownOption(schema)(value)))
  })

/** Readers see the old content or the new, whenever this process dies. */
export const writeJson = (path: string, value: unknown): Task<void> =>
  onDisk(() => {
    const draft = withFolder(`${path}.${process.pid}.draft`, 0o700)
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 })
    renameSync(draft, path)
  })
