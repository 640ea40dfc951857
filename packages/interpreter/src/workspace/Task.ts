/** The effect type of this folder's file and git work, and the few file operations that all of it shares. */
import { dirname } from "node:path"
import { Effect, FileSystem, Option, PlatformError, Schema } from "effect"
import type { ChildProcessSpawner } from "effect/process"
import { Fault, type LoopxError } from "@loopx/core"
import { replaceFile } from "../model/System.ts"

export type Platform = FileSystem.FileSystem | ChildProcessSpawner.ChildProcessSpawner
export type Task<A> = Effect.Effect<A, LoopxError | PlatformError.PlatformError, Platform>
export type Steps<A> = Effect.fn.Return<A, LoopxError | PlatformError.PlatformError, Platform>

export const toLoopxError = (cause: LoopxError | PlatformError.PlatformError): LoopxError =>
  cause instanceof PlatformError.PlatformError
    ? new Fault({
        code: "workspace_failed",
        problem: `Could not work with the project's files: ${cause.message}.`,
        hint: "Check the disk's free space and the folder's permissions, then try again.",
        cause,
      })
    : cause

export const exists = (path: string): Task<boolean> =>
  FileSystem.FileSystem.use((fs) => Effect.orElseSucceed(fs.exists(path), () => false))

export const remove = (path: string): Task<void> =>
  FileSystem.FileSystem.use((fs) => fs.remove(path, { recursive: true, force: true }))

/** Undefined where there is no such file. Links are not followed. */
export const infoOf = (path: string): Task<FileSystem.File.Info | undefined> =>
  FileSystem.FileSystem.use((fs) => Effect.orElseSucceed(fs.lstat(path), () => undefined))

export const modifiedAt = (path: string): Task<number | undefined> =>
  Effect.map(infoOf(path), (info) => info && Option.getOrUndefined(info.mtime)?.getTime())

/** Whether a file was written or removed after a time. A removal shows in the time of the folder. */
export const changedAfter = (time: number, path: string): Task<boolean> =>
  Effect.flatMap(modifiedAt(path), (modified) =>
    modified === undefined && dirname(path) !== path
      ? changedAfter(time, dirname(path))
      : Effect.succeed((modified ?? 0) > time),
  )

/** Undefined where the file is missing, or was torn by a power cut. */
export const readJson = <A>(path: string, schema: Schema.Codec<A, unknown>): Task<A | undefined> =>
  FileSystem.FileSystem.use((fs) => fs.readFileString(path)).pipe(
    Effect.map((text) => Option.getOrUndefined(Schema.decodeUnknownOption(Schema.fromJsonString(schema))(text))),
    Effect.catchIf(
      (error) => error.reason._tag === "NotFound",
      () => Effect.succeed(undefined),
    ),
  )

export const writeJson = (path: string, value: unknown): Task<void> => replaceFile(path, JSON.stringify(value))
