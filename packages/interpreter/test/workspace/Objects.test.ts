import { NodeServices } from "@effect/platform-node"
import { Effect } from "effect"
import { join } from "node:path"
import { expect, it } from "vitest"
import * as Index from "../../src/workspace/git/Index.ts"
import * as Objects from "../../src/workspace/git/Objects.ts"
import * as Refs from "../../src/workspace/git/Refs.ts"
import * as Repository from "../../src/workspace/git/Repository.ts"
import { project } from "./project.ts"

const run = (task) => Effect.runPromise(Effect.provide(task, NodeServices.layer))
const repoOf = (p) => run(Repository.find(p.root, join(p.root, ".loopx")))

it.each([
  ["", true],
  ["--object-format=sha256", false],
  ["--shared=group", false],
])("reads and writes objects and refs as git does (git init %s)", async (flag, isStandard) => {
  const p = project({}, `git init -q ${flag}; head -c 300000 /dev/zero > large; git add .; git commit -qm start`)
  const repo = await repoOf(p)
  expect(repo.isStandard).toBe(isStandard)
  const id = await run(Objects.write(repo, "blob", "a\0\xff"))
  expect(id).toBe(p.sh("printf 'a\\0\\377' | git hash-object --stdin"))
  expect(p.sh("find .git/objects -type f -perm -200")).toBe("")
  await run(Refs.write(repo, { "refs/loopx/g/a": id, "refs/loopx/g/b": id }))
  const reads = () =>
    run(Effect.all([Objects.read(repo, "blob", id), Objects.read(repo, "blob", p.sh("git rev-parse :large"), 1000)]))
  expect(await reads()).toEqual(["a\0\xff", undefined])
  p.sh("git gc -q --prune=now")
  expect(await reads()).toEqual(["a\0\xff", undefined])
  await run(Refs.write(repo, { "refs/loopx/g/a": p.sh("git rev-parse HEAD"), "refs/loopx/g/b": undefined }))
  expect(p.sh("git fsck --no-dangling; git for-each-ref --format='%(refname) %(objecttype)' refs/loopx")).toBe(
    "refs/loopx/g/a commit",
  )
})

it("lists what any form of the index holds", async () => {
  const names = ["1234567", "12345678", "a b\t\n", "folder/x", "y"]
  const p = project(Object.fromEntries(names.map((name) => [name, name])))
  const repo = await repoOf(p)
  const plain = { paths: names, hidden: [], submodules: [] }
  for (const [flags, expected] of [
    ["--refresh", plain],
    ["--index-version 4", plain],
    ["--split-index", plain],
    ["--assume-unchanged y", { ...plain, hidden: ["y"] }],
    ["--skip-worktree y", { ...plain, hidden: ["y"] }],
    ["--cacheinfo 160000,$(git rev-parse HEAD),y", { ...plain, submodules: ["y"] }],
  ]) {
    p.sh(`rm .git/index; git reset -q; git update-index ${flags}`)
    expect(await run(Index.tracked(repo)), flags).toEqual(expected)
  }
})
