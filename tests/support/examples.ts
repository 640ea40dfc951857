/** All that a program prints. `*` stands for any part of a line. */
const prints = (...lines: Array<string>) =>
  new RegExp(`^${lines.map((line) => `${line.replace(/[.$?[\]{}]/g, "\\$&").replaceAll("*", ".*")}\n`).join("")}$`)

/** What each file in examples/ prints. */
export const examples = {
  "backoff.ts": prints(
    "86 polls, 30, 60, 120, 120 … minutes apart, spent 0 slots.",
    "After the answer: should_run=true, every 3 minutes.",
  ),
  "command-host.ts": prints("delivered: claimed", "goal_closed"),
  "guard-loop.ts": prints(
    "Which port do we use?",
    "No such file: config.json",
    "No such file: config.json",
    "Loop guard: `read config.json` has already run 2 times*",
    "There is no config.json. Where should I look?",
  ),
  "guard-toolkit.ts": prints(
    "ok: Nothing found for refunds.",
    "ok: Nothing found for refunds.",
    "failed: Loop guard: `search refunds` has already run 2 times*",
    "failed: Loop guard: *the turn ends here*",
    "The guard ended the turn.",
  ),
  "harness.ts": prints("turn_001 on todo_001: failed", "turn_002 on todo_001: proven", "The goal is closed."),
  "host.ts": prints("looped: failed", "completed: delivered", "goal_closed for $0.5"),
  "in-process.ts": prints("looped: failed", "completed: delivered", "goal_closed, with todo_001 claimed"),
  "machine.ts": prints(
    "Approve: note*",
    "Ship: refuse*",
    "Approve: note*",
    "Ship: ship*",
    "With 2 needed: sound",
    'With 1 needed: "Live means two approvals" is broken by: {"_tag":"Approve"} [approve] -> review; {"_tag":"Ship"} [ship] -> live',
    "stateDiagram-v2",
    '  state "review" as s0',
    '  state "live" as s1',
    "  [*] --> s0",
    "  s0 --> s1: ship",
    "  s1 --> s0: revert",
  ),
  "middleware.ts": prints(
    "2030-01-04: should_run=true [run]*",
    "2030-01-05: should_run=false [weekend] Nobody reviews at the weekend.",
    "2030-01-07: should_run=true [run]*",
  ),
}
