import { Onboarding, Project } from "@loopx/interpreter"
import { Effect } from "effect"
import { fields, lines, plural } from "../control/words.ts"
import { withGoal, writeFlags } from "../shell/project.ts"
import { write } from "../shell/write.ts"

const tallies = (all: Onboarding.ProjectMap["folders"]): string =>
  all.map(({ name, files }) => `${name} ${files}`).join(", ")

export default write("read-only-map", {
  description: "Map the project from its file names. The map is recorded as evidence only once the owner has opted in.",
  examples: ["loopx read-only-map --dry-run", "loopx read-only-map"],
  flags: writeFlags,
  run: (input) =>
    Effect.flatMap(Project.locate(), ({ root }) => withGoal(input, (caller) => Onboarding.readOnlyMap(caller, root))),
  text: ({ map, reason, evidence_id, next_command }) =>
    lines(
      `${map.truncated ? "More than " : ""}${plural(map.files, "file")}`,
      fields([
        ["Folders", tallies(map.folders)],
        ["Kinds", tallies(map.extensions)],
        ["Manifests", map.manifests.join(", ")],
        ["Documents", map.documents.join(", ")],
      ]),
      evidence_id === null ? reason : `Recorded as ${evidence_id}.`,
      next_command && `To opt in: ${next_command}`,
    ),
})
