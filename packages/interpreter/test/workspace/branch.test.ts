import { join } from "node:path"
import { expect, it } from "vitest"
import { at, init, project, unprotected } from "./project.ts"

const log = "git log --format=%s"
const status = "git status --porcelain"

it("commits what the attempts touched, and neither the owner's files nor what checks wrote", async () => {
  const p = project()
  p.write({ "notes.txt": "mine\n" })
  const c = await p.open()
  expect(p.sh("git branch --show-current")).toBe("loopx/g")

  const first = { turnId: "first", work: "w" }
  await c.call("start", first)
  p.sh("echo 1 > baseline.log")
  await c.call("handOver", first)
  p.sh("echo x >> a.txt; echo more >> notes.txt")
  const failed = await c.call("finish", first, unprotected)
  p.sh("echo 1 > report.log; echo stamp >> b.txt")
  expect(await c.call("finish", first, unprotected)).toEqual(failed)

  const done = await c.deliver("w", "mkdir src; printf '1\\n2\\n' > src/new.txt")
  expect(done.turn).toEqual({ files: 1, insertions: 2, deletions: 0 })
  expect(done.paths).toEqual(["a.txt", "notes.txt", "src/new.txt"])
  expect(p.sh("git show --name-only --format=%H,%an,%s")).toBe(`${done.commit},loopx,Do w\n\na.txt\nsrc/new.txt`)
  expect(p.sh(status)).toBe(" M b.txt\n?? baseline.log\n?? notes.txt\n?? report.log")
  expect(await p.use((workspace) => workspace.diff("g", { turnId: "first" }))).toContain(" a\n+x\n")
  // What a check did to a tracked file does not hold up the next run.
  expect((await (await p.open()).deliver("idle", "true")).commit).toBeUndefined()
  expect(p.sh("git fsck --no-dangling 2>&1; git log --all --format=%s")).toBe("Do w\nstart")
})

it("refuses the owner's uncommitted changes, and not an attempt's", async () => {
  const p = project()
  p.sh("echo mine >> b.txt")
  await expect(p.open()).rejects.toThrow(/uncommitted changes to b.txt.*--no-commit/)
  expect(p.sh("git branch --show-current; git checkout -q b.txt")).toBe("main")
  await (await p.open()).turn("w", "echo x >> a.txt")
  await p.open()
  p.sh("echo mine >> b.txt")
  await expect(p.open()).rejects.toMatchObject({ _tag: "Refused", problem: "There are uncommitted changes to b.txt." })
})

it("refuses a merge in progress and a branch name that is taken", async () => {
  const p = project()
  p.sh("git checkout -qb loopx; git commit -q --allow-empty -m side; git checkout -q main")
  await expect(p.open()).rejects.toMatchObject({ code: "branch_unavailable" })
  p.sh("git merge -q --no-ff --no-commit loopx")
  await expect(p.open()).rejects.toThrow("git merge --abort")
})

it("folds the agent's own commits, branches and half-done merges into one commit", async () => {
  const p = project()
  const c = await p.open()
  await c.deliver(
    "w",
    `echo x >> a.txt; git commit -qam one; git checkout -qb side; echo s > b.txt; git commit -qam two
     git checkout -qb other HEAD~; echo o > b.txt; git commit -qam three; git rebase side || echo both > b.txt`,
  )
  expect(p.sh(`git branch --show-current; ${log}; ${status}; git show HEAD:b.txt`)).toBe("loopx/g\nDo w\nstart\nboth")
  await p.open()
})

it("keeps earlier todos' work when the agent branches off from an older commit", async () => {
  const p = project()
  const c = await p.open()
  await c.deliver("w", "echo x >> a.txt; echo n > new.txt")
  expect((await c.deliver("v", "git checkout -qb feature main; echo y >> b.txt")).paths).toEqual(["b.txt"])
  expect(p.sh(`${status}; cat a.txt b.txt new.txt | xargs`)).toBe("a x b y n")

  await c.call("start", { turnId: "next", work: "u" })
  p.sh("git checkout -q main")
  await expect(c.call("handOver", { turnId: "next", work: "u" })).rejects.toMatchObject({ code: "branch_switched" })
})

it("parks a work's edits and restores its files", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo x >> a.txt; rm b.txt; mkdir -p b.txt/deep; echo n > b.txt/deep/n; git add -A")
  const ref = await c.call("park", "w")
  expect([ref, await c.call("park", "w"), await c.call("park", "other")]).toEqual([ref, ref, undefined])
  expect(p.sh(status)).toBe("")
  expect((await c.turn("w", "true")).paths).toEqual([])
  expect(p.sh(`git cherry-pick -n ${ref}; cat a.txt b.txt/deep/n`)).toBe("a\nx\nn")
})

it("sets unfinished edits aside for other work, keeps the owner's later ones, and brings them back", async () => {
  const p = project({ "a.txt": "1\n2\n3\n4\n5\n", "b.txt": "b\n" })
  const c = await p.open()
  await c.turn("w", "echo 6 >> a.txt; echo w >> b.txt; echo n > new.txt")
  p.sh("echo mine >> b.txt")
  expect((await c.deliver("other", "printf '0\\n1\\n2\\n3\\n4\\n5\\n' > a.txt")).paths).toEqual(["a.txt"])
  expect([p.read("b.txt"), p.read("new.txt")]).toEqual(["b\nw\nmine\n", undefined])

  expect((await (await p.open()).deliver("w", "true")).paths).toEqual(["a.txt", "b.txt", "new.txt"])
  expect(p.sh(`${status}; cat a.txt b.txt | xargs`)).toBe("0 1 2 3 4 5 6 b w mine")
})

it("starts clean when the edits set aside no longer apply", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo w > a.txt; echo n > new.txt")
  await c.deliver("other", "echo o > a.txt")
  expect((await c.turn("w", "true")).paths).toEqual([])
  expect(p.sh(status)).toBe("")
})

it("leaves alone what the owner committed between attempts", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo x >> a.txt; echo x >> b.txt")
  p.sh("git commit -qm mine a.txt")
  await c.call("park", "w")
  expect(p.sh(`${status}; cat a.txt b.txt | xargs`)).toBe("a x b")
})

it("never commits or removes a file that an edit to .gitignore uncovered", async () => {
  const p = project({ ".gitignore": ".env\ndata/\n", ".env": "secret", "data/x": "x" })
  const c = await p.open()
  await c.turn("w", "echo dist > .gitignore")
  await c.call("park", "w")
  expect((await c.deliver("v", "rm .gitignore")).paths).toEqual([".gitignore"])
  expect(p.sh(`git ls-files; ${status}`)).toBe("?? .env\n?? data/")
})

it("works before the first commit, even if the agent makes it", async () => {
  const p = project({ "PLAN.md": "plan" }, "git init -q -b main")
  const c = await p.open()
  await c.deliver("w", "echo 1 > one; git add -A; git commit -qm all")
  await c.deliver("v", "echo 2 > two")
  expect(p.sh(`${log}; git ls-files; ${status}`)).toBe("Do v\nDo w\none\ntwo\n?? PLAN.md")
})

it("copes with a detached HEAD, hooks, line endings, links, submodules and odd names", async () => {
  const p = project(
    { "a.txt": "a\n", "sub/s": "s", "dir/f": "f" },
    `(cd sub; ${init}); ${init}; git checkout -q --detach; git config core.autocrlf true; git config user.name Owner
     rm a.txt; git checkout a.txt; mkdir .git/hooks; git init -q nested
     for hook in pre-commit post-checkout reference-transaction; do echo 'exit 1' > .git/hooks/$hook; done
     chmod +x .git/hooks/*`,
  )
  const c = await p.open("branch", { goalId: "a goal..lock" })
  const odd = `for name in 'é 日本' ':(top)*' '-rf' 'two
lines' "$(printf 'tab\\t"\\351')"; do echo x > "./$name" || true; done
    printf 'b\\r\\n' >> a.txt; chmod +x a.txt; rm -r dir; ln -s sub dir; echo dirt >> sub/s`
  const tried = await c.turn("w", odd)
  expect(tried.paths).toEqual(expect.arrayContaining(["é 日本", ":(top)*", "two\nlines", "dir", "dir/f"]))
  await c.call("park", "w")
  expect([p.sh(status), p.read("a.txt"), p.read("dir/f")]).toEqual([" M sub\n?? nested/", "a\r\n", "f"])
  await c.deliver("v", odd)
  expect(p.sh(`${status}; git show HEAD:a.txt; git log -1 --format=%an`)).toBe(" M sub\n?? nested/\na\nb\nOwner")
})

it("commits a file outside a sparse checkout, and keeps those that are not checked out", async () => {
  const p = project({ "app/a": "a", "lib/l": "l" }, `${init}; mkdir -p .git/info; git sparse-checkout set app`)
  await (await p.open()).deliver("w", "mkdir -p lib; echo n > lib/new")
  expect(p.sh(`${status}; git ls-tree -r --name-only HEAD | xargs`)).toBe("app/a lib/l lib/new")
})

it("signs as the owner does, and says at once when it cannot", async () => {
  const p = project()
  p.sh("git config commit.gpgsign yes; git config gpg.program false")
  await expect(p.open()).rejects.toMatchObject({ code: "signing_failed" })
  p.write({
    ".git/sign": `#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature`,
  })
  p.sh(`chmod +x .git/sign; git config gpg.program "$PWD/.git/sign"`)
  await (await p.open()).deliver("w", "echo x >> a.txt")
  expect(p.sh("git cat-file commit HEAD")).toContain("gpgsig signature")
})

it("names paths from a project folder inside a repository, and treats an ignored one as outside git", async () => {
  const p = project({ "app/a": "a", "app/tests/t": "t", "lib/l": "l", ".gitignore": "out\n", "out/x": "x" })
  const c = await at(join(p.root, "app")).open()
  const turn = await c.turn("w", "echo >> a; echo >> tests/t; echo >> ../lib/l", { globs: ["tests"], commands: [] })
  expect(turn).toMatchObject({ paths: ["a", "../lib/l"], violations: ["tests/t"] })
  expect((await at(join(p.root, "out")).open()).mode).toBe("plain")
})

it("rolls back a commit whether or not the branch is checked out, and never over later edits", async () => {
  const p = project()
  const c = await p.open()
  await c.turn("w", "echo x >> a.txt")
  const first = await c.deliver("w", "echo n > new.txt")
  const second = await c.deliver("v", "echo y >> a.txt")
  await expect(p.rollback(first)).rejects.toThrow("later edits to a.txt.")
  p.sh("echo mine >> a.txt")
  await expect(p.rollback(second, { dryRun: true })).rejects.toThrow("later edits to a.txt.")
  p.sh("git checkout -q a.txt; echo mine >> b.txt")
  expect(await p.rollback(second, { dryRun: true })).toEqual({ paths: ["a.txt"], commit: undefined })
  expect(await p.rollback(second)).toEqual({ paths: ["a.txt"], commit: p.sh("git rev-parse HEAD") })
  expect([p.read("a.txt"), p.sh(status)]).toEqual(["a\nx\n", " M b.txt"])

  p.sh("git checkout -q main")
  expect((await p.rollback(first)).paths).toEqual(["a.txt", "new.txt"])
  expect(p.sh("git diff main loopx/g; git log --format=%s loopx/g | xargs")).toBe("Undo Undo Do v Do w start")
})

it("tells files and commits from references to nothing", async () => {
  const p = project()
  const references = ["a.txt", "a.txt:12", p.sh("git rev-parse --short HEAD"), "c.txt", "f".repeat(40), "", "--all"]
  const found = await Promise.all(references.map((reference) => p.use((w) => w.resolves(p.root, reference))))
  expect(found).toEqual([true, true, true, false, false, false, false])
  expect(await p.use((w) => w.hasUncommittedChanges(p.root))).toBe(false)
  p.sh("echo >> a.txt")
  expect(await p.use((w) => w.hasUncommittedChanges(p.root))).toBe(true)
})
