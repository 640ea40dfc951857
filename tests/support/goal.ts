/** A goal in a sandbox, worked by a shell script as its agent. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import type { Sandbox } from "./cli.ts"
import { needsNewNode } from "./in-process.ts"

export const usage = (cost: number) =>
  `echo '{"type":"usage","input_tokens":100,"output_tokens":10,"cost_usd":${cost}}'`

/** A run has a process of its own only where its agent may signal it, or Node has to read a variable as it starts. */
const ownsProcess = (box: Sandbox, script: string) => /PPID|\bkill\b|loopx stop/.test(script) || needsNewNode(box.env)

/** `todos` are the arguments of a `todo add` each. */
export const goalIn = (box: Sandbox, settings: Array<string>, ...todos: Array<Array<string>>) => {
  box.json(["connect", "--objective", "Ship it", ...settings])
  for (const todo of todos) box.json(["todo", "add", ...todo])

  /** The script finds its prompt in `$PROMPT`, and has a folder outside the project in `$OUT`. */
  const agent = (script: string) => {
    const path = join(box.root, "agent.sh")
    writeFileSync(path, `OUT='${box.root}'; PROMPT="$OUT/$LOOPX_TURN_ID.prompt"; cat > "$PROMPT"\n${script}\n`)
    return ["run", "--command", `sh '${path}'`]
  }
  return {
    ...box,
    agent,
    work: (script: string, ...flags: Array<string>) =>
      box.json([...agent(script), "--until-idle", ...flags], { process: ownsProcess(box, script) }),
    prompt: (turn: number) => box.read(`../turn_${String(turn).padStart(3, "0")}.prompt`),
    /** Oldest first. */
    turns: () => box.json(["log"]).turns.toReversed(),
    todos: () => box.json(["todo", "list", "--all"]).todos,
    verdict: (...flags: Array<string>) => box.json(["quota", "should-run", ...flags]),
  }
}
