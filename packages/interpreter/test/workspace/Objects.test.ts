import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect, it } from "vitest"
import { records } from "../../src/workspace/git/Git.ts"
import * as Objects from "../../src/workspace/git/Objects.ts"
import { scratch } from "./project.ts"

it.each(["sha1", "sha256"])("reads what git would give, or leaves it to git (%s)", (format) => {
  const cwd = scratch()
  const sh = (script) => execFileSync("/bin/sh", ["-ec", script], { cwd, encoding: "latin1" })
  const tree = sh(`
    git init -q --object-format=${format}
    mkdir folder; printf 'a\\0\\377' > folder/bytes; echo é > 'a b\té\n'; echo > run; chmod +x run; ln -s run link
    head -c 300000 /dev/zero > large
    git add .; git update-index --add --cacheinfo "160000,$(git hash-object run),module"; git write-tree`).trim()
  const repo = { commonDir: join(cwd, ".git") }
  const blob = (path) => Objects.read(repo, "blob", sh(`git rev-parse ${tree}:${path}`).trim())

  expect(Objects.listing(repo, tree)).toEqual(records(sh(`git ls-tree -z ${tree}`)))
  expect(blob("folder/bytes")).toBe("a\0\xff")
  expect([blob("large"), blob("folder"), Objects.listing(repo, "HEAD")]).toEqual([undefined, undefined, undefined])
  sh("git repack -adq")
  expect(blob("folder/bytes")).toBeUndefined()
})
