// Bash is tried by the default suite. These shells may have to be installed first.
import { execFileSync, spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { repoRoot, sandbox } from "../support/cli.ts"
import { succeeded } from "../support/packing.ts"

const box = sandbox()

/** The system's shell, else conda-forge's. */
const shell = (name: string) => {
  if (!spawnSync(name, ["--version"], { env: box.env }).error) return name
  const prefix = join(repoRoot, ".toolchain", name)
  const program = join(prefix, "bin", name)
  if (existsSync(program)) return program
  if (spawnSync("micromamba", ["--version"]).error)
    throw new Error(`This test needs ${name}: install it, or put micromamba on the PATH.`)
  execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", name])
  return program
}

const typed = ["machi", "todo supers", "release check --requ", "run --host cla"]
const completed = ["machines", "supersede", "--require-tag", "claude"]

it("completes commands, flags and choices in fish", () => {
  const script = `loopx --completions fish | source
    for line in $argv; complete --do-complete "loopx $line" | cut -f1; end`
  const printed = succeeded(box.exec(shell("fish"), ["--no-config", "--command", script, ...typed]))
  // Newer versions of fish also offer what holds the typed word further on, such as --no-require-tag.
  expect(
    printed
      .trim()
      .split("\n")
      .filter((word) => !word.startsWith("--no-")),
  ).toEqual(completed)
})

it("completes commands, flags and choices in zsh", () => {
  // zsh completes only at a terminal. There, a function in the place of loopx prints the last word after each Tab.
  const script = String.raw`zmodload zsh/zpty
    zpty terminal "$ZSH_PROGRAM" -f
    zpty -w terminal 'autoload -U compinit; compinit -u -D; source <(loopx --completions zsh); echo RE""ADY'
    zpty -r terminal out '*READY*'
    zpty -w terminal 'loopx() { echo "WO""RD:$@[-1]:EN""D" }'
    for line in "$@"; do
      zpty -w terminal "loopx $line"$'\t'
      zpty -r terminal out '*WORD:*:END*'
      print -r -- $out
    done`
  const zsh = shell("zsh")
  const printed = succeeded(box.exec(zsh, ["-f", "-c", script, "zsh", ...typed], { env: { ZSH_PROGRAM: zsh } }))
  expect([...printed.matchAll(/WORD:(.*):END/g)].map(([, word]) => word)).toEqual(completed)
})
