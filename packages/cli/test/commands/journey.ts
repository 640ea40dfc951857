/** A project with a plan, and an agent that runs a shell script for each todo. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { type Sandbox, gitSandbox } from "../../../../tests/support/cli.ts"

/** Each item is done once its file exists. */
export const planOf = (title: string, ...files: Array<string>) =>
  `# ${title}\n\n${files.map((file) => `- [ ] Write ${file}\n  - check: \`test -f ${file}\`\n`).join("")}`

/** Flags for an agent that runs the script under its todo's number, or else writes `N.txt`. */
export const agent = (box: Sandbox, scripts: Record<number, string> = {}) => {
  const cases = Object.entries(scripts).map(([number, script]) => `${number}) ${script}\n;;`)
  const file = join(box.root, "agent.sh")
  writeFileSync(file, `n=\${LOOPX_TODO_ID#todo_00}\ncase $n in\n${cases.join("\n")}\n*) echo $n > $n.txt;;\nesac\n`)
  return ["--command", `sh ${file}`, "--until-idle"]
}

export const project = (files: Record<string, string> = {}) =>
  gitSandbox({
    "PLAN.md": planOf("Ship it", "1.txt", "2.txt"),
    "app.txt": "one\n",
    ".gitignore": ".env\ndeps/\n",
    ...files,
  })

/** Puts a shell script on the sandbox's PATH. */
export const program = (box: Sandbox, name: string, script: string) =>
  writeFileSync(join(box.bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })

export const commit = (box: Sandbox, files: Record<string, string>) => {
  box.write(files)
  box.git("add", "--", ...Object.keys(files))
  box.git("commit", "--quiet", "--message", "The owner's change")
  return box.git("rev-parse", "HEAD")
}

export const worktrees = (box: Sandbox) => box.git("worktree", "list").split("\n").length - 1
