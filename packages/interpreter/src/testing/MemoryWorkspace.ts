/**
 * A workspace of pretend files. The project folder has the goal's branch checked out, so worktrees start from it and
 * merge into it. Whatever is edited there outside a turn counts as committed by the owner.
 */
import { Context, Effect, Layer } from "effect"
import { Refused } from "@loopx/core"
import { isTest } from "../model/change/Roles.ts"
import { digest } from "../model/Digest.ts"
import { type Branches, noRepository } from "../workspace/Branches.ts"
import { forbids } from "../workspace/protection/Globs.ts"
import {
  type Checkout,
  type Merge,
  type PastTurn,
  type TreePair,
  type Trials,
  Workspace,
} from "../workspace/Workspace.ts"
import * as Trees from "./Trees.ts"

/** A pretend commit. */
export interface Commit {
  readonly id: string
  readonly message: string
  readonly paths: ReadonlyArray<string>
}

/** Reads and edits the pretend files. */
export interface FilesService {
  /** `cwd` is the project folder unless it is given. */
  readonly read: (cwd?: string) => Effect.Effect<Trees.Tree>
  readonly edit: (edits: Trees.Edits, cwd?: string) => Effect.Effect<void>
  /** The goal's branch, oldest first. */
  readonly commits: Effect.Effect<ReadonlyArray<Commit>>
}

/** A test's own way to the pretend files. */
export class Files extends Context.Service<Files, FilesService>()("@loopx/interpreter/testing/Files") {}

/** The pretend project. */
export interface WorkspaceOptions {
  /** What the project folder holds at first. */
  readonly files?: Trees.Tree | undefined
  /** False for a folder outside git. */
  readonly git?: boolean | undefined
}

interface Folder {
  files: Trees.Tree
  /** The unfinished edits that the folder holds. */
  work?: { readonly id: string; readonly patch: Trees.Patch } | undefined
  /** The turn that started here last, and the files at its start for as long as it has not finished. */
  turn?: { readonly id: string; readonly start?: Trees.Tree } | undefined
}

const root = "/project"

const noBranches: Branches = {
  nameBase: () => Effect.undefined,
  survey: () => Effect.succeed({ inGit: false, base: undefined, files: { names: [], texts: {} }, uncommitted: [] }),
  commitHooks: Effect.succeed([]),
  exists: () => Effect.succeed(false),
  compare: () => Effect.undefined,
  catchUp: () => Effect.void,
  removeWorktrees: () => Effect.succeed({ worktrees: [], kept: [] }),
  discard: () => Effect.void,
  contents: () => Effect.undefined,
  land: () => noRepository,
  propose: () => noRepository,
  removeRefs: () => Effect.succeed({ removed: 0, kept: [] }),
}

const fingerprintOf = (tree: Trees.Tree): string => digest(Trees.between({}, tree))

const make = ({ files = {}, git = true }: WorkspaceOptions): Context.Context<Workspace | Files> => {
  const project: Folder = { files }
  const folders = new Map([[root, project]])
  const aside = new Map<string, Trees.Patch>()
  const turns = new Map<string, { folder: Folder; start: Trees.Tree; patch?: Trees.Patch; violations?: Trees.Patch }>()
  const commits = new Map<string, Commit & { readonly patch: Trees.Patch; readonly parent: string }>()
  const branch: Array<Commit> = []

  const folderAt = (cwd: string): Folder => folders.get(cwd) ?? project

  /** What a turn edited joins its work, also when the turn died before it could finish. */
  const takeStock = (folder: Folder): void => {
    const { work, turn } = folder
    if (work === undefined || turn?.start === undefined) return
    const original = Trees.applied(turn.start, Trees.reversed(work.patch))
    folder.work = { id: work.id, patch: Trees.between(original, folder.files) }
    folder.turn = { id: turn.id }
  }

  const requireHere = (folder: Folder, turnId: string): Effect.Effect<void, Refused> =>
    Effect.suspend(() =>
      folder.turn?.id === turnId
        ? Effect.void
        : new Refused({
            code: "turn_not_here",
            problem: `The turn ${turnId} is not the one under way in this folder.`,
            hint: "Settle a turn where it began, before another one starts there.",
          }),
    )

  const takeOut = (folder: Folder): Trees.Patch => {
    takeStock(folder)
    const patch = folder.work?.patch ?? []
    folder.files = Trees.applied(folder.files, Trees.reversed(patch))
    folder.work = undefined
    return patch
  }

  const commitOf = (id: string, message: string, patch: Trees.Patch, tree: Trees.Tree): Commit => {
    const commit = { id, message, paths: Trees.pathsOf(patch) }
    commits.set(id, { ...commit, patch, parent: fingerprintOf(Trees.applied(tree, Trees.reversed(patch))) })
    return commit
  }

  const trees = new Map<string, Trees.Tree>()
  const stored = (tree: Trees.Tree): string => {
    const id = fingerprintOf(tree)
    trees.set(id, tree)
    return id
  }
  const patchOf = (pair: TreePair | undefined): Trees.Patch =>
    pair ? Trees.between(trees.get(pair.before) ?? {}, trees.get(pair.after) ?? {}) : []

  const trialsOf = (folder: Folder): Trials => ({
    files: (pair) => Effect.succeed(patchOf(pair)),
    patch: (pair) => Effect.succeed(Trees.render(patchOf(pair))),
    patchSince: ({ turnId }) =>
      Effect.sync(() => Trees.render(Trees.between(turns.get(turnId)?.start ?? {}, folder.files))),
    without: (_hidden, _fresh, run) => Effect.map(run, (result) => ({ result, hadOutput: false })),
    altered: ({ trees: pair, takeBack = [], spoil }, run) =>
      Effect.suspend(() => {
        const { files } = folder
        const undone = Trees.applied(files, Trees.reversed(patchOf(pair).filter(({ path }) => takeBack.includes(path))))
        const spoiled = Object.keys(undone).filter((path) => spoil?.(path))
        folder.files = Trees.edited(undone, Object.fromEntries(spoiled.map((path) => [path, "spoiled"])))
        const restore = Effect.sync(() => void (folder.files = files))
        return Effect.map(Effect.ensuring(run, restore), (result) => ({ result, dropped: undefined }))
      }),
  })

  const held = new Map<string, string>()
  const holding = (checkout: Checkout): Checkout => ({
    ...checkout,
    hold: ({ work }, message) =>
      Effect.sync(() => {
        if (!project.work?.patch.length) return undefined
        aside.set(work, takeOut(project))
        held.set(work, message)
        return digest(work, message)
      }),
    release: Effect.fnUntraced(function* (attempt, check) {
      const message = held.get(attempt.work)
      if (message === undefined) return undefined
      const paths = Trees.conflicts(project.files, aside.get(attempt.work) ?? [])
      if (paths.length > 0) return { result: "conflict", paths } as const
      yield* checkout.start(attempt)
      if (yield* check) return { result: "kept", commit: yield* checkout.commit(attempt, message) } as const
      return yield* Effect.as(checkout.park(attempt.work), { result: "check_failed" } as const)
    }),
  })

  const checkoutOf = (cwd: string, mode: Checkout["mode"], folder: Folder): Checkout => ({
    cwd,
    mode,
    trials: trialsOf(folder),
    env: {},
    reinstate: () => Effect.succeed([]),
    leave: Effect.succeed([]),
    start: ({ turnId, work }) =>
      Effect.sync(() => {
        takeStock(folder)
        if (folder.work?.id !== work || folder.work.patch.length === 0) {
          if (folder.work) aside.set(folder.work.id, takeOut(folder))
          if (mode === "worktree") folder.files = project.files
          const earlier = aside.get(work) ?? []
          aside.delete(work)
          folder.work = { id: work, patch: Trees.conflicts(folder.files, earlier).length > 0 ? [] : earlier }
          folder.files = Trees.applied(folder.files, folder.work.patch)
        }
        folder.turn = { id: turnId }
        turns.set(turnId, { folder, start: folder.files })
        return fingerprintOf(folder.files)
      }),
    handOver: ({ turnId }) =>
      Effect.map(requireHere(folder, turnId), () => {
        folder.turn = { id: turnId, start: folder.files }
        turns.set(turnId, { folder, start: folder.files })
      }),
    finish: ({ turnId, work }, protection) =>
      Effect.map(requireHere(folder, turnId), () => {
        const turn = turns.get(turnId) ?? { folder, start: folder.files }
        if (turn.patch === undefined) {
          const isForbidden = forbids(protection)
          const original = Trees.applied(turn.start, Trees.reversed(folder.work?.patch ?? []))
          turn.violations = Trees.between(turn.start, folder.files).filter(({ path }) =>
            isForbidden(path, Object.hasOwn(original, path)),
          )
          folder.files = Trees.applied(folder.files, Trees.reversed(turn.violations))
          turn.patch = Trees.between(turn.start, folder.files)
          folder.work = { id: work, patch: Trees.between(original, folder.files) }
          folder.turn = { id: turnId }
        }
        const all = folder.work?.patch ?? []
        return {
          turn: Trees.sizeOf(turn.patch),
          work: Trees.sizeOf(all),
          paths: Trees.pathsOf(all),
          violations: Trees.pathsOf(turn.violations ?? []),
          editedTests: Trees.pathsOf(all.filter(({ path, before }) => before !== undefined && isTest(path))),
          trees: { before: stored(Trees.applied(folder.files, Trees.reversed(all))), after: stored(folder.files) },
          fingerprint: fingerprintOf(folder.files),
        }
      }),
    commit: ({ turnId }, message) =>
      Effect.map(requireHere(folder, turnId), () => {
        const id = digest(turnId, cwd, message)
        const patch = folder.work?.patch ?? []
        folder.work = undefined
        if (commits.has(id)) return id
        if (patch.length === 0 || mode === "in_place" || mode === "plain") return undefined
        const commit = commitOf(id, message, patch, folder.files)
        if (mode === "branch") branch.push(commit)
        return id
      }),
    merge: Effect.fnUntraced(function* (id, check) {
      const merged: Merge = { result: "merged", commit: id }
      const commit = commits.get(id)
      if (!folder.work && branch.some((landed) => landed.id === id)) folder.files = project.files
      while (commit && !branch.some((landed) => landed.id === id)) {
        if (folder.work) aside.set(folder.work.id, takeOut(folder))
        const tip = project.files
        const paths = Trees.conflicts(tip, commit.patch)
        folder.files = paths.length > 0 ? tip : Trees.applied(tip, commit.patch)
        if (paths.length > 0) return { result: "conflict", paths } satisfies Merge
        if (fingerprintOf(tip) !== commit.parent && !(yield* check)) {
          folder.files = tip
          return { result: "check_failed" } satisfies Merge
        }
        if (folder !== project && project.files !== tip) continue
        project.files = folder.files
        branch.push({ id, message: commit.message, paths: commit.paths })
      }
      return merged
    }),
    sizeOf: (id) => Effect.sync(() => Trees.sizeOf(commits.get(id)?.patch ?? [])),
    park: (work) =>
      Effect.sync(() => {
        const patch = folder.work?.id === work ? takeOut(folder) : (aside.get(work) ?? [])
        aside.delete(work)
        return patch.length > 0 ? `refs/loopx/parked/${work}` : undefined
      }),
  })

  const changeOf = ({ turnId, commit = "" }: PastTurn): Trees.Patch =>
    (commits.get(commit) ?? turns.get(turnId))?.patch ?? []

  const workspace = Workspace.of({
    root,
    open: ({ goalId, agentId, mode }) =>
      Effect.sync(() => {
        if (!git) return checkoutOf(root, "plain", project)
        if (mode !== "worktree") return holding(checkoutOf(root, mode, project))
        const cwd = `${root}/.loopx/worktrees/${goalId}/${agentId}`
        if (!folders.has(cwd)) folders.set(cwd, { files: project.files })
        return checkoutOf(cwd, mode, folderAt(cwd))
      }),
    branches: noBranches,
    resolves: (cwd, reference) =>
      Effect.sync(() => Object.hasOwn(folderAt(cwd).files, reference) || commits.has(reference)),
    hasUncommittedChanges: (cwd) => Effect.sync(() => (folderAt(cwd).work?.patch.length ?? 0) > 0),
    changesSince: () => Effect.sync(() => project.work?.patch ?? []),
    diff: (_, turn) => Effect.sync(() => Trees.render(changeOf(turn))),
    files: (_, turn) => Effect.sync(() => changeOf(turn).map(Trees.describe)),
    fileDiff: (_, turn, name) =>
      Effect.sync(() => Trees.render(changeOf(turn).filter(({ path }) => path === name)) || undefined),
    rollback: Effect.fnUntraced(function* (_, { turnId, commit }, { message, dryRun }) {
      const delivered = commit === undefined ? undefined : commits.get(commit)
      const folder = delivered ? project : (turns.get(turnId)?.folder ?? project)
      const undo = Trees.reversed(delivered?.patch ?? turns.get(turnId)?.patch ?? [])
      const later = Trees.conflicts(folder.files, undo)
      if (later.length > 0) {
        return yield* new Refused({
          code: "later_edits",
          problem: `These files have changed since ${turnId}: ${later.join(", ")}.`,
          hint: "Roll back the later turns first.",
        })
      }
      const id = delivered && !dryRun ? digest("rollback", turnId) : undefined
      if (!dryRun) folder.files = Trees.applied(folder.files, undo)
      if (id !== undefined) branch.push(commitOf(id, message, undo, folder.files))
      return { paths: Trees.pathsOf(undo), commit: id }
    }),
  })

  return Context.add(Context.make(Workspace, workspace), Files, {
    read: (cwd = root) => Effect.sync(() => folderAt(cwd).files),
    edit: (edits, cwd = root) =>
      Effect.sync(() => {
        folderAt(cwd).files = Trees.edited(folderAt(cwd).files, edits)
      }),
    commits: Effect.sync(() => [...branch]),
  })
}

/** Every mode, with pretend commits, merges and conflicts. It runs no set-up command and knows no remote or package script. */
export const layerWorkspace = (options: WorkspaceOptions = {}): Layer.Layer<Workspace | Files> =>
  Layer.effectContext(Effect.sync(() => make(options)))
