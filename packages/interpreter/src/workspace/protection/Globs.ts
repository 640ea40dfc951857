/** Which paths the owner's globs protect. Paths are relative to the project folder. */
import { posix } from "node:path"
import { Glob } from "effect"
import type { Protection } from "../Workspace.ts"

const wildcard = /[*?[{]/

// As in an ignore file, `*.snap` stands for such files in any folder.
const normalized = (glob: string): string => {
  const path = posix.normalize(glob).replace(/^\/|\/$/g, "")
  if (path === "." || path === "") return "**"
  return wildcard.test(path) && !glob.replace(/\/$/, "").includes("/") ? `**/${path}` : path
}

const matcher = (patterns: ReadonlyArray<string>): ((path: string) => boolean) => {
  const globs = patterns.map((pattern) => Glob.make(pattern, { dot: true }))
  return (path) => globs.some((glob) => Glob.match(glob, path))
}

/** A glob protects what it matches, and everything in a folder that it matches. A path also stands for itself. */
export const protects = (globs: ReadonlyArray<string>): ((path: string) => boolean) =>
  matcher(
    globs
      .flatMap((glob) => [normalized(glob), Glob.escape(posix.normalize(glob).replace(/\/$/, ""))])
      .flatMap((glob) => [glob, `${glob}/**`]),
  )

/** Whether a work may not change a path, given whether it existed before the work. */
export const forbids = ({ globs, allowed = [], frozen }: Protection): ((path: string, existed: boolean) => boolean) => {
  const [isProtected, isAllowed] = [protects(globs), protects(allowed)]
  return (path, existed) => (isProtected(path) || (existed && frozen?.(path) === true)) && !isAllowed(path)
}

/** Whether a glob singles a file out by name. `tests/**` does not, or every cache written there would be a violation. */
export const names = (globs: ReadonlyArray<string>): ((path: string) => boolean) =>
  matcher(globs.map(normalized).filter((glob) => !/(^|\/)\*+$/.test(glob)))

/** The part of a glob before its first wildcard: the file or folder to which it is confined. */
export const anchorOf = (glob: string): string => {
  const parts = normalized(glob).split("/")
  const first = parts.findIndex((part) => wildcard.test(part))
  return (first < 0 ? parts : parts.slice(0, first)).join("/")
}
