/** What an agent is told in a turn that plans. */
import type { Briefing } from "./Briefing.ts"
import { type Part, ask, bullets, printed, section } from "./PromptParts.ts"

const goodSteps = [
  "Each step is done by an agent in a new session, which knows only the plan and the code. Name the files and the decisions that it needs.",
  "A step is small enough for one sitting, and leaves the project's checks passing. Its tests and docs belong to it: no step only writes a failing test, investigates, verifies or commits.",
  "Put the steps in the order in which they have to be done.",
  "Plan what the objective asks for, and no more.",
]

const example = `# A title

What every step has to know: the approach, the conventions of this code, the traps.

## Out of scope

- What is not to be done or changed

## Steps

### Step 1: One line that says what is to be done

The detail: which files, which behaviour.

Acceptance criteria:

- A fact that a reviewer can see is true or false

check: \`a shell command, on one line\``

const toDraft = ({ goal, lastTurn }: Briefing, name: string): ReadonlyArray<Part> => [
  section(
    "Write the plan",
    `Read the code first, and run its tests if that helps. Then write the plan to \`${name}\`, in this folder. Every other edit is dropped, so change the code only to try an idea or a check.`,
    goal.plan_approval && "The owner reads, edits and approves the plan before any of it runs.",
    bullets(goodSteps),
  ),
  section(
    "The last plan",
    lastTurn?.draft_path &&
      `The owner sent it back. With their edits, it is in ${lastTurn.draft_path}. Read it there, and write the new one to \`${name}\`.`,
    lastTurn?.outcome === "failed" && `It could not be used. ${lastTurn.summary}`,
  ),
  section(
    "Its form",
    example.replace(/^(?=.)/gm, "    "),
    "\n" +
      bullets([
        "Give each step a heading of that form, and use no checkboxes. An agent gets its own step, and all that is not a step, so add any other sections that help.",
        "A step's check runs in this folder, under `/bin/sh` and in the owner's environment. It has to fail now, and pass once the step is rightly done. Best is a command that tries the new behaviour itself. Leave it out where no command can tell.",
        goal.validation_command
          ? `\`${goal.validation_command}\` is run after every step as well, so do not repeat it.`
          : "If the project has tests that pass now, add a section `## Validation Commands` with that command as a bullet in backticks. It is run after every step.",
        goal.acceptance_command && `The goal closes when \`${goal.acceptance_command}\` passes.`,
      ]),
  ),
  section(
    "Reporting",
    bullets([
      `See how loopx reads it with \`loopx todo import ${name} --dry-run\`, then stop. loopx takes the file from here.`,
      "Where the objective is unclear, choose the likeliest meaning and say so at the top of the plan.",
    ]),
  ),
]

const toReplan = ({ goal, vision, trigger, unfinished, failedPlans }: Briefing): ReadonlyArray<Part> => [
  section(
    "Plan, and change no file",
    trigger,
    failedPlans > 0 &&
      "The last planning turn did not resolve this. Only what you record with the commands below counts.",
    goal.acceptance_command && `The goal closes when \`${goal.acceptance_command}\` passes.`,
    goal.acceptance?.passed === false && printed(goal.acceptance.output),
  ),
  section("Good steps", "Read the code first.", bullets(goodSteps)),
  section("On the list", bullets(unfinished)),
  section(
    "Reporting",
    bullets([
      "Add each step, with its detail and acceptance criteria: `loopx todo add --text TEXT --context DETAIL`.",
      !goal.follow_plan && "Where a step needs an earlier one, add `--depends-on ID`.",
      (goal.allow_agent_commands ?? goal.plan_approval) &&
        "Give each a check that fails now and passes when it is done: `--validation-command CMD`.",
      unfinished.length > 0 && "Drop what is no longer wanted: `loopx todo supersede --todo-id ID --reason WHY`.",
      vision &&
        "Then record the replan: `loopx refresh-state --unchanged-reason WHY`, or with `--vision-summary TEXT` if the vision changes.",
      vision &&
        "If the todos and the vision stand as they are, add `--path-outcome continue --evidence REF`, or `--path-outcome wait --evidence REF` to wait on a monitor or an answer.",
      goal.acceptance_command === undefined &&
        "If the objective is met and nothing follows: `loopx refresh-state --no-follow-up`.",
      ask,
    ]),
  ),
]

export const toPlan = (briefing: Briefing): ReadonlyArray<Part> =>
  briefing.goal.draft_plan === undefined ? toReplan(briefing) : toDraft(briefing, briefing.goal.draft_plan)
