import { join } from "node:path"
import { expect, it } from "vitest"
import { init, project, unprotected } from "./project.ts"

const status = "git status --porcelain"
const outgrow = (path: string) => `rm ${path}; dd if=/dev/null of=${path} bs=1048576 seek=101`
const protecting = (...globs: Array<string>) => ({ globs, commands: [] })

it("does not take a file that is newly ignored, or has outgrown the limit, for deleted", async () => {
  const p = project()
  p.write({ "local.ini": "old", "data.db": "small" })
  const c = await p.open()
  const first = await c.turn("w", `echo local.ini > .gitignore; ${outgrow("data.db")}`)
  expect(first).toMatchObject({ paths: [".gitignore"], leftOut: [{ path: "data.db", reason: "too_large" }] })
  expect(p.sh(`git show ${(await c.notes()).changed[0].where}:data.db`)).toBe("small")
  p.write({ "local.ini": "new" })
  await c.turn("w", "true")
  await c.call("park", "w")
  expect([p.read("local.ini"), p.sh("wc -c < data.db"), p.sh(status)]).toEqual([
    "new",
    `${101 * 2 ** 20}`,
    "?? data.db\n?? local.ini",
  ])
})

it("keeps what stands where a protected file goes back", async () => {
  const p = project({ ".gitignore": "*.secret\n", "spec.md": "spec" })
  p.write({ "data.db": "small" })
  const c = await p.open()
  const script = `${outgrow("data.db")}; rm spec.md; mkdir spec.md; echo x > spec.md/a.secret`
  expect((await c.turn("w", script, protecting("data.db", "spec.md"))).violations).toEqual(["data.db", "spec.md"])
  const [{ names, where }] = (await c.notes()).replaced
  expect([names, p.read("data.db"), p.read("spec.md")]).toEqual([["data.db", "spec.md/a.secret"], "small", "spec"])
  expect(p.sh(`cat ${where}/spec.md/a.secret`)).toBe("x")
})

it.each(["skip-worktree", "assume-unchanged"])("sees, protects and never commits a file with %s", async (flag) => {
  const p = project({ "a.ini": "a\n", "b.ini": "b\n", "test.sh": "t\n" })
  p.sh(`git update-index --${flag} a.ini b.ini; echo mine > a.ini; echo mine > b.ini`)
  const c = await p.open()
  const script = `git update-index --${flag} test.sh; for f in a.ini b.ini test.sh new; do echo agent > $f; done`
  const turn = await c.turn("w", script, protecting("a.ini", "test.sh"))
  expect(turn).toMatchObject({ violations: ["a.ini", "test.sh"], leftOut: [{ path: "b.ini", reason: "local" }] })
  await c.call("commit", { turnId: turn.turnId, work: "w" }, "Do w")
  const [{ where }] = (await c.notes()).changed
  expect(p.sh(`cat a.ini test.sh; git show ${where}:b.ini; git show --name-only --format=`)).toBe("mine\nt\nmine\nnew")
})

it("outlasts git clean -x: protected files come back, and the others are named with a copy", async () => {
  const p = project({ ".gitignore": ".env\nprivate/\n" })
  p.write({ ".env": "only", "private/note": "note", "private/big": "x".repeat(2 ** 21), "draft.md": "draft" })
  p.sh("chmod 600 .env")
  const c = await p.open()
  await expect(c.turn("w", "git clean -fdxq", protecting(".env"))).rejects.toMatchObject({ code: "state_deleted" })
  const [untracked, ignored] = (await c.notes()).deleted
  expect([untracked.names, ignored.names.toSorted()]).toEqual([["draft.md"], ["private/big", "private/note"]])
  p.sh("git clean -fdxq -e .env; git gc -q --prune=now")
  const found = `cat .env; git show ${untracked.where}:draft.md; cat ${ignored.where}/private/note; wc -c < ${ignored.where}/private/big`
  expect([p.sh(found), p.sh("ls -l .env").slice(0, 10)]).toEqual([`onlydraftnote${2 ** 21}`, "-rw-------"])
})

it("names the copies of a turn that was never ended, because git clean -x took its records", async () => {
  const p = project({ ".gitignore": ".env\n", ".env": "only" })
  await (await p.open()).begin("w", "git clean -fdxq")
  const c = await p.open()
  await c.turn("v", "true")
  expect(p.sh(`cat ${(await c.notes()).deleted[0].where}/.env`)).toBe("only")
})

it("never loses a folder of the owner's to a file that comes back in its place", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo file > aside")
  await c.deliver("v", "echo file > delivered")
  p.write({ "aside/mine": "mine" })
  const attempt = await c.begin("w", "git reset -q --hard main")
  p.write({ "delivered/mine": "too" })
  await c.call("finish", attempt, unprotected)
  expect(p.sh(`cat aside/mine; git show ${(await c.notes()).replaced[0].where}:delivered/mine`)).toBe("minetoo")
})

it("takes a failed attempt back from among the edits that are set aside", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo 1 > one")
  const second = await c.turn("w", "echo 2 > two")
  await c.turn("other", "true")
  expect((await p.rollback({ turnId: second.turnId, work: "w" })).paths).toEqual(["two"])
  expect((await c.deliver("w", "true")).paths).toEqual(["one"])
})

it.each(["true", "input"])("restores modes and line ends with core.autocrlf=%s", async (autocrlf) => {
  const p = project({ "unix.txt": "a\nb\n", "gone.txt": "g\n", run: "r\n" }, `chmod 750 run; ${init}`)
  p.write({ "dos.txt": "a\r\nb\r\n" })
  p.sh(`git config core.autocrlf ${autocrlf}; chmod 600 gone.txt dos.txt unix.txt`)
  const state = `for f in *; do ls -l $f | cut -c1-10; cksum $f; done; ${status}`
  const before = p.sh(state)
  const c = await p.open()
  const script = "echo x >> unix.txt; echo x >> dos.txt; chmod 644 dos.txt run; rm gone.txt; echo k > k; chmod 600 k"
  await c.turn("w", script)
  const edited = p.sh(state)
  await c.turn("other", "true")
  expect(p.sh(state)).toBe(before)
  await c.call("start", { turnId: "back", work: "w" })
  expect(p.sh(state)).toBe(edited)
  await c.call("park", "w")
  expect(p.sh(state)).toBe(before)
  await p.rollback({ ...(await c.deliver("v", "echo x >> unix.txt; rm gone.txt")), work: "v" })
  expect(p.sh(state)).toBe(before)
})

it("names what it takes from the folder and what it newly commits, with a place that lasts", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo mine > notes.md; echo w > a.txt")
  const { commit } = await c.deliver("other", "echo o > a.txt; echo n > new.txt")
  const { set_aside, added } = await c.notes()
  expect([set_aside[0].names, added]).toEqual([
    ["a.txt", "notes.md"],
    [{ kind: "added", names: ["new.txt"], count: 1, where: commit.slice(0, 7) }],
  ])
  // Those edits no longer apply, so this starts clean.
  await c.turn("w", "echo later > later.md")
  await c.call("park", "w")
  const [parked] = (await c.notes()).parked
  p.sh("git gc -q --prune=now")
  expect(p.sh(`git show ${set_aside[0].where}:notes.md ${parked.where}:later.md`)).toBe("mine\nlater")
  expect(await c.notes()).toEqual({})
})

it("tells what a check wrote from the owner's later edit to it, and refuses a stale lock", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo x >> a.txt")
  p.sh("echo stamp >> b.txt")
  await c.notes()
  await p.open()
  p.sh("echo mine >> b.txt")
  await expect(p.open()).rejects.toThrow("uncommitted changes to b.txt.")
  p.sh("git checkout -q b.txt; touch -t 202001010000 .git/index.lock")
  await expect(p.open()).rejects.toMatchObject({ code: "git_locked" })
  await expect(c.turn("w", "true")).rejects.toMatchObject({ code: "git_locked" })
})

it("sees into the repositories that a folder outside git holds", async () => {
  const p = project({ "api/main": "0\n", "api/.gitignore": "out\n" }, `cd api; ${init}`)
  const c = await p.open()
  expect((await c.turn("w", "echo 1 > api/main; echo n > api/new; echo o > api/out")).paths).toEqual([
    "api/main",
    "api/new",
  ])
  await c.call("park", "w")
  expect(p.sh(`cd api; ${status}`)).toBe("")
})

it("commits the files as they were before the checks, and can put them back", async () => {
  const p = project()
  const c = await p.open()
  const { turnId, trees } = await c.turn("w", "echo good > a.txt; echo n > new.txt")
  const attempt = { turnId, work: "w" }
  expect(await c.call("reinstate", attempt)).toEqual([])
  p.sh("echo late > a.txt; rm new.txt")
  expect(await c.call("reinstate", attempt)).toEqual(["a.txt", "new.txt"])
  expect(p.sh("cat a.txt new.txt; echo later > a.txt; echo staged >> b.txt; git add b.txt")).toBe("good\nn")
  await c.call("commit", attempt, "Do w")
  expect(p.sh(`git rev-parse HEAD^{tree}; ${status}`)).toBe(`${trees.after}\n M a.txt\nM  b.txt`)
  expect(p.sh(`git show ${(await c.notes()).replaced[0].where}:a.txt`)).toBe("late")
})

it.each(["branch", "worktree"])(
  "says what the commit leaves out in %s mode, and takes it once it may",
  async (mode) => {
    const p = project({ ".gitignore": "lib/\ndist/\n" })
    const c = await p.open(mode)
    c.write({ "Cargo.lock": "", "report.txt": "", "lib/old": "" })
    const script = `mkdir -p dist node_modules/m env/bin src/target; git init -q web; echo '-----BEGIN PRIVATE KEY' > tls.pem
    for f in lib/util dist/x node_modules/m/i env/pyvenv.cfg env/bin/py web/i .env .env.example cert.pem src/target/t \
      Cargo.lock report.txt; do echo $f >> $f; done`
    const leftOut = ({ leftOut }) =>
      leftOut
        .map(
          ({ path, reason, created, routine }) =>
            `${path} ${reason}${created ? " new" : ""}${routine ? " routine" : ""}`,
        )
        .toSorted()
    const stays = [
      "dist/ ignored new routine",
      "env/ dependencies new",
      "node_modules/ dependencies new",
      "report.txt local",
    ]
    expect(leftOut(await c.turn("w", script))).toEqual(
      [...stays, ".env secret new", "lib/util ignored new", "tls.pem secret new", "web/ nested new"].toSorted(),
    )
    const done = await c.deliver("w", "printf 'dist/\\n!tls.pem\\n' > .gitignore; rm -rf web/.git")
    expect(leftOut(done)).toEqual([".env secret new", ...stays])
    expect(c.sh("git show --name-only --format= | xargs")).toBe(
      ".env.example .gitignore Cargo.lock cert.pem lib/util src/target/t tls.pem web/i",
    )
    expect(done.committed.files).toBe(8)
  },
)

it("gives git as much to do for many files as for one, and never a list of pathspecs", async () => {
  const p = project()
  const c = await p.open("worktree")
  await c.merge((await c.deliver("first", "touch first")).commit)
  const commandsFor = async (count: number) => {
    const trace = join(p.root, `.git/trace-${count}`)
    process.env.GIT_TRACE = trace
    try {
      await c.merge((await c.deliver(`w${count}`, `mkdir d${count}; cd d${count}; seq ${count} | xargs touch`)).commit)
    } finally {
      delete process.env.GIT_TRACE
    }
    return p.read(`.git/trace-${count}`).match(/(?<=built-in: git ).*/g)
  }
  const [few, many] = [await commandsFor(1), await commandsFor(500)]
  expect(few.length).toBeLessThanOrEqual(12)
  expect([many.length, many.filter((command) => command.includes("pathspec"))]).toEqual([few.length, []])
})

it("carries on from a ledger and copies that loopx 0.1 left in the middle of a turn", async () => {
  const p = project({ "a.txt": "a\n", ".gitignore": ".env\n", ".env": "agent" }, `${init}; git checkout -qb loopx/g`)
  const [head, tree] = p.sh("git rev-parse HEAD HEAD^{tree}; echo x >> a.txt").split("\n")
  const work = { goalId: "g", id: "w", since: 0, edits: [], accepted: [] }
  const turn = { id: "old", pid: process.pid, head, tree, unseen: [".env"], ended: false }
  p.write({
    ".loopx/workspace/branch/ledger.json": JSON.stringify({ work, turn, tolerated: [] }),
    ".loopx/workspace/branch/copies/list.json": JSON.stringify({ globs: [".env"], paths: [".env"] }),
    ".loopx/workspace/branch/copies/0": "mine",
  })
  const c = await p.open("branch", {}, { midTurn: true })
  const attempt = { turnId: "old", work: "w" }
  expect(await c.call("finish", attempt, unprotected)).toMatchObject({ paths: ["a.txt"], violations: [".env"] })
  await c.call("commit", attempt, "Do w")
  expect([p.read(".env"), p.sh(`${status}; git show HEAD:a.txt`)]).toEqual(["mine", "a\nx"])
})

it("keeps the owner's edits that it undid through later reviews and through pruning", async () => {
  const p = project()
  const c = await p.open()
  const { turnId } = await c.turn("w", "echo mine > a.txt", protecting("a.txt"))
  const review = async (script) => (await c.trial("altered", { turnId }, () => p.sh(script))).dropped
  const places = [
    (await c.notes()).restored[0].where,
    await review("echo one > a.txt"),
    await review("echo two > a.txt"),
  ]
  await p.use(({ branches }) => branches.removeRefs("g", "records", false))
  expect(places.map((ref) => p.sh(`git show ${ref}:a.txt`))).toEqual(["mine", "one", "two"])
})

it("keeps and names what is written out of git's view while a check or a review runs", async () => {
  const p = project({ ".gitignore": "*.local\n" })
  p.write({ notes: "old" })
  const c = await p.open()
  const { turnId } = await c.turn("w", "echo agent > a.local")
  await c.trial("without", ["a.local"], false, () => p.sh("echo mine > a.local"))
  await c.trial("altered", { turnId }, () => p.sh("echo notes >> .gitignore; echo new > notes"))
  const kept = (await c.notes()).replaced
    .filter(({ where }) => !where.startsWith("refs/"))
    .map(({ names, where }) => p.sh(`cat ${where}/${names[0]}`))
  expect([kept, p.read("a.local"), p.read("notes")]).toEqual([["mine", "new"], "agent\n", "old"])
})

it("names the owner's files that a turn deleted from a scratch folder or a nested repository", async () => {
  const p = project()
  p.write({ "tmp/draft.md": "draft", "tool/main.c": "work" })
  p.sh("git init -q tool")
  const c = await p.open()
  await c.turn("w", "git clean -ffdq")
  const [untracked, nested] = (await c.notes()).deleted
  expect(p.sh(`cat ${nested.where}/tool/main.c; git show ${untracked.where}:tmp/draft.md`)).toBe("workdraft")
})

it("keeps a worktree's nested repositories and huge files when it is removed", async () => {
  const p = project()
  const c = await p.open("worktree")
  const script = `git init -q tool; echo work > tool/main.c; touch data; ${outgrow("data")}; echo x > a.txt`
  await c.merge((await c.deliver("w", script)).commit)
  const { kept } = await p.use(({ branches }) => branches.removeWorktrees("g", false))
  expect(p.sh(`cd ${kept[0]}; cat tool/main.c; ls`)).toBe("work\ndata\ntool")
})

it.each(["rm -r .git/worktrees", "rm -r .loopx/workspace"])(
  "names the files of a worktree after %s",
  async (damage) => {
    const p = project()
    await (await p.open("worktree")).turn("w", "echo work > new")
    p.sh(damage)
    const [{ where }] = (await (await p.open("worktree")).notes()).replaced
    expect(p.sh(where.startsWith("refs/") ? `git show ${where}:new` : `cat ${where}/new`)).toBe("work")
  },
)
