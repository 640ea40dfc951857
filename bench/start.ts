/** What `loopx start` adds to an agent's own time, and what several agents save. */
import assert from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { compare, elapsed, interleave, loopx, median, report, scratch } from "./measure.ts"

const check = "test -f PLAN.md"
const writesItsFile = 'echo done > "$LOOPX_TODO_ID.txt"'
const idsUpTo = (count: number): Array<string> =>
  Array.from({ length: count }, (_, at) => `todo_${String(at + 1).padStart(3, "0")}`)

/** A new repository with a plan whose items each ask for a file, and a way to run programs in it. */
const project = (todos: number) => {
  const home = scratch()
  const cwd = join(home, "project")
  const env = { PATH: process.env.PATH, HOME: home, LOOPX_HOME: join(home, "loopx"), GIT_CONFIG_NOSYSTEM: "1" }
  const run = (program: string, ...args: Array<string>): string =>
    execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] })
  mkdirSync(cwd)
  writeFileSync(join(home, ".gitconfig"), "[user]\nname = Owner\nemail = owner@example.com\n")
  const items = idsUpTo(todos).map((id) => `- [ ] Write ${id}.txt\n  - check: \`test -f ${id}.txt\`\n`)
  writeFileSync(join(cwd, "PLAN.md"), `# Bench\n\n${items.join("")}`)
  run("sh", "-c", "git init -q && git add . && git commit -qm Start")
  return run
}

/** The whole process, from the plan to the closed goal. */
const timeStart = (todos: number, agent: string, ...flags: Array<string>): Promise<number> => {
  const run = project(todos)
  const args = ["start", "PLAN.md", "--command", agent, "--validation-command", check, "--format", "json", ...flags]
  return elapsed(() =>
    assert.deepEqual(JSON.parse(run(process.execPath, loopx, ...args)).outcomes, { delivered: todos }),
  )
}

const timeShellLoop = (todos: number): Promise<number> => {
  const run = project(todos)
  const loop = `set -e; for id in ${idsUpTo(todos).join(" ")}; do
    echo "Write $id.txt" | LOOPX_TODO_ID=$id sh -c "$1"
    sh -c "test -f $id.txt"; sh -c "$2"
    git add -A; git commit -qm "Write $id.txt"
  done`
  return elapsed(() => run("sh", "-c", loop, "sh", writesItsFile, check))
}

export const overhead = async (): Promise<void> => {
  console.log("`loopx start` over 30 instant turns, against a shell loop with the same agent, checks and commits")
  const subjects = [() => timeStart(30, writesItsFile), () => timeShellLoop(30)]
  const [started, looped] = (await interleave(subjects, { rounds: 5, warmUp: 1 })).map(median)
  compare("from the plan to the closed goal", started, looped, 10)
}

export const parallel = async (): Promise<void> => {
  const [todos, seconds] = [8, 8]
  console.log(`\`loopx start --parallel 4\` over ${todos} independent todos of ${seconds} s, against their sum`)
  const took = await timeStart(todos, `sleep ${seconds}; ${writesItsFile}`, "--independent", "--parallel", "4")
  const sum = todos * seconds
  report("the whole run", took / 1000, sum / 3.2, "s", `${((sum * 1000) / took).toFixed(2)} times as fast`)
}
