/** Pushes a goal's branch, and opens a pull request for it through GitHub's `gh`. */
import { Effect, Stream } from "effect"
import { Fault, InvalidInput, Subprocess, Text } from "@loopx/core"
import { listed } from "../../model/Words.ts"
import * as Base from "../branch/Base.ts"
import * as Branch from "../branch/Branch.ts"
import type { Proposal, Proposed } from "../Branches.ts"
import { type Repo, ask, reason } from "../git/Git.ts"
import type { Steps, Task } from "../git/Io.ts"
import * as Refs from "../git/Refs.ts"

const gh = (repo: Repo, ...args: ReadonlyArray<string>): Task<{ code: number; text: string }> =>
  Subprocess.lines({ command: "gh", args, cwd: repo.top, env: { GH_PROMPT_DISABLED: "1", NO_COLOR: "1" } }).pipe(
    Stream.runCollect,
    Effect.map((events) => ({
      code: events.find((event) => event.type === "exit")?.code ?? 1,
      text: events.flatMap((event) => (event.type === "line" ? [event.text] : [])).join("\n"),
    })),
    Effect.timeoutOrElse({
      duration: "2 minutes",
      orElse: () => Effect.succeed({ code: 124, text: "it gave no answer in 2 minutes" }),
    }),
  )

const otherwise = "Or merge on this machine with `loopx land --merge`."

const requireGh = Effect.fnUntraced(function* (repo: Repo): Steps<void> {
  const status = yield* Effect.orElseSucceed(gh(repo, "auth", "status"), () => undefined)
  if (status === undefined || status.code === 127) {
    return yield* new InvalidInput({
      code: "gh_missing",
      problem: "A pull request is opened with GitHub's `gh`, which is not on the PATH.",
      hint: `Install it from https://cli.github.com and run \`gh auth login\`. ${otherwise}`,
    })
  }
  // It also fails for one stale account among good ones.
  if (status.code === 0 || !/gh auth login/.test(status.text) || /Logged in to/.test(status.text)) return
  return yield* new InvalidInput({
    code: "gh_signed_out",
    problem: "`gh` is not signed in to GitHub.",
    hint: `Run \`gh auth login\`. ${otherwise}`,
  })
})

/** The remote to push to, and the base's name there. */
const destination = Effect.fnUntraced(function* (repo: Repo, { base, remote: chosen }: Proposal) {
  const remotes = (yield* ask(repo, "remote"))?.split("\n") ?? []
  const isLocal = (yield* Base.branchTip(repo, base)) !== undefined
  const ofBase = isLocal ? undefined : remotes.find((name) => base.startsWith(`${name}/`))
  const configured = [
    yield* ask(repo, "config", "remote.pushDefault"),
    ofBase ?? (yield* ask(repo, "config", `branch.${base}.remote`)),
    "origin",
    remotes.length === 1 ? remotes[0] : undefined,
  ]
  const remote = chosen ?? configured.find((name) => name !== undefined && remotes.includes(name))
  if (remote === undefined) {
    return yield* new InvalidInput({
      code: "no_remote",
      problem:
        remotes.length === 0
          ? "The repository has no remote to push to."
          : `None of the remotes ${listed(remotes)} is the base's.`,
      hint: `${remotes.length === 0 ? "Add one with `git remote add origin URL`" : "Choose one with `git config remote.pushDefault NAME`"}. ${otherwise}`,
    })
  }
  if (isLocal || ofBase !== undefined)
    return { remote, base: ofBase === undefined ? base : base.slice(ofBase.length + 1) }
  return yield* new InvalidInput({
    code: "base_not_a_branch",
    problem: `The goal's base ${base} is not a branch, so a pull request cannot aim at it.`,
    hint: "Name the branch with --base BRANCH.",
  })
})

export const open = Effect.fnUntraced(function* (repo: Repo, proposal: Proposal): Steps<Proposed> {
  const { goalId, title, body, dryRun } = proposal
  const { remote, base } = yield* destination(repo, proposal)
  yield* requireGh(repo)
  const [head, ref] = [Refs.branchName(goalId), Refs.branchRef(goalId)]
  const shownRemote = Text.redact(remote)
  const start = yield* ask(repo, "merge-base", yield* Base.commitOf(repo, proposal.base), ref)
  const count = start && (yield* ask(repo, "rev-list", "--count", `refs/remotes/${remote}/${base}..${start}`, "--"))
  const proposed = { remote: shownRemote, unpushed: Number(count ?? 0) }
  if (dryRun) return { ...proposed, url: null, updated: false }
  const pushed = yield* Branch.push(repo, remote, `${yield* Branch.ensure({ repo, ...proposal })}:${ref}`)
  if (pushed.code !== 0) {
    return yield* new Fault({
      code: "push_failed",
      problem: `Could not push ${head} to ${shownRemote}: ${reason(pushed)}`,
      hint: `Put right what git names, then try again. Git must not need to ask for a password.`,
    })
  }
  const created = yield* gh(repo, "pr", "create", "--base", base, "--head", head, "--title", title, "--body", body)
  const updated = created.code !== 0 && /already exists/.test(created.text)
  const answer = updated ? yield* gh(repo, "pr", "edit", head, "--body", body) : created
  const url = /https?:\/\/\S+(?![^]*https?:\/\/\S+\/pull\/)/.exec(`${created.text}\n${answer.text}`)?.[0] ?? null
  if (answer.code === 0) return { ...proposed, url, updated }
  return yield* new Fault({
    code: "gh_failed",
    problem: `${head} is pushed to ${shownRemote}, but \`gh\` could not open its pull request: ${Text.oneLine(Text.redact(answer.text), 600)}`,
    hint: "Put right what it names and try again, or open the pull request by hand.",
  })
})
