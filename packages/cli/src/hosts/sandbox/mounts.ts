/** What the sandbox sees of the file system, as arguments for bubblewrap. */
import { realpathSync, statSync } from "node:fs"

export interface View {
  readonly writable: ReadonlyArray<string>
  /** Inside what is writable. */
  readonly readOnly: ReadonlyArray<string>
  /** What is also writable, or holds something that is, stays in sight for that much. */
  readonly hidden: ReadonlyArray<string>
  /** An empty folder that takes the place of /tmp. */
  readonly temporary: string
  /** Texts such as the command and its environment. The folders in /tmp and /run that they name stay readable. */
  readonly mentions: ReadonlyArray<string>
}

/** Those that exist, without links, which a mount would not follow the same way. */
const real = (paths: ReadonlyArray<string>): ReadonlyArray<string> =>
  [...new Set(paths)].flatMap((path) => {
    try {
      return [realpathSync(path)]
    } catch {
      return []
    }
  })

/** A read-only mount does not keep a program from a socket, and these are where services keep theirs. */
const socketFolders = ["/run", "/var/run"]

/** Programs that are under /run: NixOS's, a Node version manager's, and loopx's own where TMPDIR is there. */
const programsInRun =
  /(?<![\w/.-])\/run\/(?:current-system|wrappers|user\/\d+\/fnm_multishells|[\w/.-]+\/loopx-turn-\w+)\b/g
const entriesOfTmp = /(?<![\w/.-])\/tmp\/(?!ssh-|tmux-|\.X11-unix|\.ICE-unix|vscode-)[^/\s'":;]+/g

export const mountsFor = ({ writable, readOnly, hidden, temporary, mentions }: View): ReadonlyArray<string> => {
  const text = [...mentions, ...real(mentions.filter((one) => one.startsWith("/")))].join("\n")
  const named = [...new Set([...(text.match(entriesOfTmp) ?? []), ...(text.match(programsInRun) ?? [])])]
  const isData = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isSocket() === false
  const open = real(writable)
  const mounts: ReadonlyArray<readonly [...Array<string>, string]> = [
    ["--ro-bind", "/", "/"],
    ["--dev", "/dev"],
    ["--proc", "/proc"],
    ["--bind", temporary, "/tmp"],
    ...[...new Set(real(socketFolders))].map((path) => ["--tmpfs", path] as const),
    ...named.filter(isData).map((path) => ["--ro-bind-try", path, path] as const),
    ...real(hidden)
      .filter((path) => !open.includes(path))
      .map((path) =>
        statSync(path).isDirectory() ? (["--tmpfs", path] as const) : (["--ro-bind", "/dev/null", path] as const),
      ),
    ...open.map((path) => ["--bind", path, path] as const),
    ...real(readOnly).map((path) => ["--ro-bind", path, path] as const),
  ]
  // A mount covers those that came before it in its folder.
  const depth = (mount: ReadonlyArray<string>): number => (mount.at(-1) ?? "").split("/").filter(Boolean).length
  return mounts.toSorted((a, b) => depth(a) - depth(b)).flat()
}
