/** Seeded nights in which the owner and the agent both use the files and git. NIGHTS=50 tries more, from FIRST_SEED on. */
import { expect, it } from "vitest"
import { project, unprotected } from "./project.ts"

const firstSeed = Number(process.env.FIRST_SEED ?? 1)
const seeds = Array.from({ length: Number(process.env.NIGHTS ?? 2) }, (_, at) => firstSeed + at)
const turnsPerNight = 7

const chooser = (seed: number) => {
  let state = Math.imul(seed, 2654435761)
  return <A>(options: ReadonlyArray<A>): A => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return options[Math.floor((state / 2 ** 32) * options.length)]
  }
}

const tracked = ["a.txt", "b.txt", "dir/c.txt"]
const ownersOwn = ["notes.md", "dir/draft.md", ".env", "private/key", "local.ini", "data.db"]

const agentActions = (file: string, turn: number) => [
  `rm -rf ${file}; echo agent${turn} > ${file}`,
  `echo agent${turn} >> ${file}`,
  `rm -rf ${file}`,
  `echo agent > new${turn}`,
  `mv ${file} moved${turn}`,
  `echo ${file} >> .gitignore`,
  "rm -f .gitignore",
  "rm -rf dir; echo file > dir",
  "git ls-files --error-unmatch data.db || { rm -f data.db; dd if=/dev/null of=data.db bs=1048576 seek=101; }",
  "git clean -fdq",
  "git clean -fdxq -e .loopx",
  "git checkout -q -- .",
  "git stash -q",
  "git add -A -- . :!data.db; git commit -qm unchecked",
  "git reset -q --hard main",
  "git reset -q --hard HEAD~",
  "git checkout -q --ignore-other-worktrees main && git commit -q --allow-empty -am unchecked",
  "git commit -q --allow-empty -m unchecked; git update-ref refs/heads/loopx/g HEAD",
  `git update-index --skip-worktree ${file}`,
]

const night = async (mode: string, seed: number) => {
  const pick = chooser(seed)
  const files = Object.fromEntries([...tracked, "local.ini"].map((path) => [path, `${path}\n`]))
  const p = project({ ...files, ".gitignore": ".env\nprivate/\n" })
  p.sh("git update-index --skip-worktree local.ini")
  const story: Array<string> = []
  /** Each line that the owner wrote, and has not committed. */
  let written: Array<string> = []
  const places = new Set<string>()
  let ownersMain = p.sh("git rev-parse main")
  let lines = 0

  const ownerWrites = (path: string) => {
    const line = `owner-${++lines}-wrote`
    story.push(`owner: ${line} >> ${path}`)
    const script = `mkdir -p $(dirname ${path}) && [ ! -d ${path} ] && [ -z "$(find ${path} -size +9000)" ] && echo ${line} >> ${path}`
    if (p.sh(`if ${script}; then echo written; fi`)) written.push(line)
  }
  const ownerCommits = () => {
    story.push("owner commits")
    const committed = p.sh("git commit -q --allow-empty -am mine; git grep -ho 'owner-[0-9]*-wrote' HEAD || true")
    written = written.filter((line) => !committed.includes(line))
    if (mode === "worktree") ownersMain = p.sh("git rev-parse main")
  }
  const requireNothingLost = () => {
    const search = [...places].map((place) =>
      place.startsWith("/") ? `grep -rah owner- ${place}` : `git grep -ah owner- ${place}`,
    )
    const onDisk = "find . -name .git -prune -o -name .loopx -prune -o -type f -size -9000 -exec grep -ah owner- {} +"
    const found = p.sh(`set +e; ${[onDisk, ...search].join("; ")}; true`)
    expect(
      written.filter((line) => !found.includes(line)),
      story.join("\n"),
    ).toEqual([])
  }

  for (const path of ownersOwn) ownerWrites(path)
  const past = []
  const commits: Array<string> = []
  let works = 0
  let work = "w0"
  for (let turn = 1; turn <= turnsPerNight; turn++) {
    ownerWrites(pick([...ownersOwn, ...ownersOwn, ...tracked]))
    const c = await p.open(mode).catch((error) => {
      expect(error.code, story.join("\n")).toBe("uncommitted_changes")
      ownerCommits()
      return p.open(mode)
    })
    const actions = [1, 2, 3].map(() => pick(agentActions(pick([...tracked, ...ownersOwn]), turn)))
    const protection = pick([unprotected, unprotected, { globs: [pick([...tracked, ...ownersOwn])], commands: [] }])
    story.push(`${work}, protecting ${protection.globs}: ${actions.join(" ;; ")}`)
    const attempt = await c.begin(work, actions.map((action) => `(${action}) || true`).join("\n"), protection)
    ownerWrites(pick([...ownersOwn, ...tracked]))
    const mainIsOwners = !actions.some((action) => action.includes("other-worktrees"))
    if (mode === "worktree" && mainIsOwners && pick([true, false])) ownerCommits()
    await c.call("finish", attempt, protection)

    const ending = pick(["deliver", "deliver", "retry", "retry", "park", "switch"])
    story.push(ending)
    const commit = ending === "deliver" ? await c.call("commit", attempt, "checked") : undefined
    const merged = commit && (await c.merge(commit)).commit
    if (merged) commits.push(merged)
    if (commit) places.add(commit)
    if (ending === "park") await c.call("park", work)
    past.push({ ...attempt, mode, commit, accepted: ending === "deliver" })
    if (ending === "switch") work = work === "side" ? `w${works}` : "side"
    else if (ending !== "retry") work = `w${++works}`
    for (const { where } of Object.values(await c.notes()).flat()) places.add(where)
    requireNothingLost()

    if (pick([true, false, false])) {
      const undone = pick(past)
      story.push(`roll back turn ${past.indexOf(undone) + 1}`)
      const { kept } = await p.rollback(undone).catch((error) => (expect(error._tag).toBe("Refused"), {}))
      if (kept) places.add(kept)
      requireNothingLost()
    }
    const [main, ...branch] = p.sh("git rev-parse main; git log --format='%H %s' loopx/g").split("\n")
    const dropped = commits.filter((id) => !branch.some((line) => line.startsWith(id)))
    const unchecked = branch.filter((line) => line.endsWith("unchecked"))
    expect([main, dropped, unchecked], story.join("\n")).toEqual([ownersMain, [], []])
  }
}

it.each(seeds.flatMap((seed) => ["branch", "worktree"].map((mode) => [mode, seed])))(
  "loses nothing of the owner's in %s mode, seed %i",
  night,
  300_000,
)
