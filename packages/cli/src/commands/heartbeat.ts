import { Onboarding, type Quota } from "@loopx/interpreter"
import { Effect } from "effect"
import { fields, indent, lines, moment, plural, spaced } from "../control/words.ts"
import { install, installFlags, uninstall } from "../heartbeat/install.ts"
import { command, group } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import * as Output from "../shell/Output.ts"
import { callerFlags, dryRunFlag, goalFlag, withGoal } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const installCommand = write("install", {
  description:
    "Have this computer's scheduler run the goal whenever it has work. A tick with nothing to do calls no model.",
  examples: [
    "loopx heartbeat install --host pi --yes",
    "loopx heartbeat install --host claude --every 30m --environment-file ~/.config/keys.env --dry-run",
  ],
  flags: { ...installFlags, ...goalFlag, ...dryRunFlag },
  run: (input) => withGoal(input, (caller) => install(caller, input)),
  text: ({ goal_id, scheduler, files, crontab, heartbeat }, { dryRun, environmentFile }) =>
    lines(
      `Installed a heartbeat for ${goal_id} in ${scheduler}.`,
      ...Object.entries(files).map(([path, text]) => (dryRun ? `\n${path}\n${indent(text).trimEnd()}` : `  ${path}`)),
      crontab !== null && `${dryRun ? "\n" : "  "}crontab: ${crontab}`,
      "",
      heartbeat &&
        `It looks for work every ${plural(heartbeat.every_minutes, "minute")}, and logs to ${heartbeat.log}.`,
      environmentFile === undefined &&
        "It does not see this shell's API keys. If the agent needs any, add --environment-file.",
      scheduler === "systemd" && "To keep it going while you are logged out: loginctl enable-linger",
      "`loopx heartbeat status` says when it has first fired.",
    ),
})

const uninstallCommand = write("uninstall", {
  description: "Remove the goal's heartbeat. Its log is kept.",
  examples: ["loopx heartbeat uninstall"],
  flags: { ...goalFlag, ...dryRunFlag },
  run: (input) => withGoal(input, uninstall),
  text: ({ goal_id, removed }) => (removed ? `Removed the heartbeat of ${goal_id}.` : `${goal_id} has no heartbeat.`),
})

const status = command("status", {
  description: "Show how far the goal is from running by itself, and when its heartbeat last fired.",
  examples: ["loopx heartbeat status"],
  flags: goalFlag,
  run: (input) => withGoal(input, Onboarding.standing),
  text: ({ goal_id, state, reason, global, heartbeat, next_command }) =>
    lines(
      `${goal_id}: ${spaced(state)}. ${reason}`,
      fields([
        ["Registry", global ? "global" : "this project only"],
        [
          "Heartbeat",
          heartbeat ? `every ${plural(heartbeat.every_minutes, "minute")}, in ${heartbeat.scheduler}` : "none",
        ],
        ["Last tick", heartbeat && (heartbeat.last_tick_at ? moment(heartbeat.last_tick_at) : "never")],
        ["Log", heartbeat?.log],
      ]),
      next_command && `Next: ${next_command}`,
    ),
})

/** Under any other verdict a run may have something to do without a model, such as a poll. */
const idle: ReadonlySet<Quota.Verdict["effective_action"]> = new Set([
  "quota_skip",
  "terminal_no_followup",
  "turn_in_progress",
])

const tick = command("tick", {
  description: "Check the quota as `quota should-run` does, and note that the loop has ticked.",
  examples: ["loopx heartbeat tick --format json"],
  flags: {
    timer: textFlag("timer", "NAME", "The heartbeat that fired; exits with 3 if the goal is paused, closed or busy"),
    ...callerFlags,
  },
  run: (input) =>
    Effect.tap(
      withGoal(input, (caller) => Onboarding.tick(caller, input.timer)),
      ({ effective_action }) =>
        input.timer !== undefined && idle.has(effective_action) ? Output.exitWith(3) : Effect.void,
    ),
  text: ({ should_run, reason }) =>
    `${moment(new Date().toISOString())} ${should_run ? "Run" : "Do not run"}. ${reason}`,
})

export default group("heartbeat", "Run a goal on a timer, with no terminal left open.", [
  installCommand,
  uninstallCommand,
  status,
  tick,
])
