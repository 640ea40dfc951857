// The CLI's reference page, from the definitions of its commands.
import { Option } from "effect"
import { type Command, CommandSpec } from "effect/cli"
import { registry } from "../packages/cli/src/commands/registry.ts"
import { load } from "../packages/cli/src/shell/app.ts"

const introduction = `# Command reference

| Every command takes | Meaning |
| --- | --- |
| \`--format json\` | Standard output holds only JSON. A failure is \`{"error":{"code","message","hint"}}\`. Warnings and progress go to standard error. |
| \`--help\`, \`-h\` | Shows the command's flags and examples. |

| Exit status | Meaning |
| --- | --- |
| 0 | Done. |
| 1 | A fault: the disk, the database, git or a host broke. \`LOOPX_DEBUG=1\` shows where. |
| 2 | Bad usage or input. |
| 3 | Refused by a machine's rule. |
| 129, 130, 143 | Stopped by SIGHUP, SIGINT or SIGTERM, after cleaning up. Another signal a second or more later stops it at once. |

\`loopx --version\` prints the version, and \`loopx --completions bash|zsh|fish|powershell\` a completion script:

\`\`\`sh
source <(loopx --completions bash)
\`\`\``

/** The command and everything under it, parents first. */
export const specsOf = (
  root: Command.Command.Any,
  path: ReadonlyArray<string> = [root.name],
): Array<CommandSpec.Spec> => {
  const spec = Option.getOrThrow(CommandSpec.resolve(root, path))
  const listed = spec.subcommands.filter(({ unlisted }) => !unlisted)
  return [spec, ...listed.flatMap(({ name }) => specsOf(root, [...path, name]))]
}

const row = (...cells: ReadonlyArray<string>): string =>
  `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`

const meaning = ({ description = "", required, variadic }: CommandSpec.Flag | CommandSpec.Argument): string => {
  const notes = [
    ...(required ? ["required"] : []),
    ...(variadic && !description.endsWith("(repeatable)") ? ["repeatable"] : []),
  ]
  return notes.length === 0 ? description : `${description} (${notes.join(", ")})`
}

const flagUsage = ({ name, aliases, type, metavar, typeName }: CommandSpec.Flag): string => {
  const names = [name, ...aliases].map((word) => (word.length === 1 ? `-${word}` : `--${word}`)).join(", ")
  if (type._tag === "Boolean") return names
  return `${names} ${type._tag === "Choice" ? type.values.join("|") : (metavar ?? typeName.toUpperCase())}`
}

const section = (spec: CommandSpec.Spec): string => {
  const flags = spec.flags.filter(({ hidden, scope }) => !hidden && scope._tag !== "Global")
  const rows = [
    ...spec.arguments.map((argument) => row(`\`${argument.name.toUpperCase()}\``, meaning(argument))),
    ...flags.map((flag) => row(`\`${flagUsage(flag)}\``, meaning(flag))),
  ]
  const examples = spec.examples.map(({ command, description }) =>
    description ? `# ${description}\n${command}` : command,
  )
  return [
    `${"#".repeat(spec.path.length)} ${spec.path.join(" ")}`,
    `${spec.description}${spec.alias === undefined ? "" : ` Also called \`${spec.alias}\`.`}`,
    ...(rows.length === 0 ? [] : [[row("Argument", "Meaning"), row("---", "---"), ...rows].join("\n")]),
    ...(spec.subcommands.length > 0 ? [] : [["```sh", ...examples, "```"].join("\n")]),
  ].join("\n\n")
}

export const cliReference = async (): Promise<string> => {
  const [root, ...specs] = specsOf(await load(registry))
  const index = (root?.subcommands ?? []).map(({ name, group = "", shortDescription, description = "" }) =>
    row(`[\`${name}\`](#loopx-${name})`, group, shortDescription ?? description),
  )
  const contents = [row("Command", "Use it to", "What it does"), row("---", "---", "---"), ...index].join("\n")
  return [introduction, contents, ...specs.map(section)].join("\n\n")
}
