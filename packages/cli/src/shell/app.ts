/** Builds the `loopx` command from the registry, loading only what a command line needs, and runs it. */
import { Context, Effect, Option, Stdio } from "effect"
import { CliConfig, CliError, CliOutput, Command, Flag, GlobalFlag, type HelpDoc } from "effect/cli"
import manifest from "../../package.json" with { type: "json" }
import * as Argv from "./argv.ts"
import type { LoopxCommand } from "./command.ts"
import { type Entry, sections } from "./entry.ts"
import { report } from "./failure.ts"
import * as Output from "./Output.ts"
import type { Platform } from "./platform.ts"

const builtIns: ReadonlyArray<GlobalFlag.BuiltIn> = [GlobalFlag.Help, GlobalFlag.Version, GlobalFlag.Completions]

// Declared for help and validation. Its value comes from `Argv`, so that it holds for a line that does not parse too.
const formatFlag = GlobalFlag.Setting("format")({
  flag: Flag.Literals("format", ["text", "json"]).pipe(
    Flag.withDescription("With json, standard output holds only JSON, errors too"),
    Flag.withMetavar("FORMAT"),
    Flag.withDefault("text"),
  ),
})

/** The `loopx` command over the given entries of the registry. */
export const load = async (entries: ReadonlyArray<Entry>): Promise<LoopxCommand> => {
  const loaded = await Promise.all(entries.map(async (entry) => ({ ...entry, command: (await entry.load()).default })))
  const groups = Object.entries(sections).map(([key, group]) => ({
    group,
    commands: loaded.filter(({ section }) => section === key).map(({ command }) => command),
  }))
  return Command.make<string>("loopx").pipe(
    Command.withSubcommands(groups),
    Command.withDescription("Leave a coding agent running for days and trust what you come back to."),
    Command.withExamples(groups.flatMap(({ commands }) => commands[0]?.examples.slice(0, 1) ?? [])),
    Command.withGlobalFlags([formatFlag]),
  )
}

const helpAsJson = ({ usage, description, flags, subcommands = [], examples = [] }: HelpDoc.HelpDoc): unknown => ({
  usage,
  description,
  flags: flags.map(({ name, type, description }) => ({ name, type, description: Option.getOrNull(description) })),
  commands: subcommands.flatMap(({ commands }) => commands.map(({ name, description }) => ({ name, description }))),
  examples: examples.map(({ command }) => command),
})

const presenter = (format: Output.Format): CliOutput.Presenter => ({
  present: (event) => {
    if (event._tag === "Version") return Output.print({ version: event.version }, ({ version }) => version)
    // A usage error is reported like any other failure.
    if (event._tag === "InvalidInvocation") return Effect.void
    if (format === "json")
      return event.reason === "Requested" ? Output.print(helpAsJson(event.helpDoc), String) : Effect.void
    const help = CliOutput.defaultFormatter({ globalFlags: "summary" }).formatHelpDoc(event.helpDoc)
    return Output.raw(help.replace(/\n+(?=\S*EXAMPLES)/, "\n\n"))
  },
})

const run = (registry: ReadonlyArray<Entry>, argv: ReadonlyArray<string>): Effect.Effect<number, never, Platform> => {
  const { args, name, format } = Argv.read(argv)
  // Help, completions, aliases and near misses need every command. A command that is named needs only itself.
  const named = registry.filter((entry) => entry.name === name)
  const needed = named.length > 0 || args.join(" ") === "--version" ? named : registry
  const status = { code: 0 }
  const onlyShowedHelp = (error: unknown): boolean =>
    args.length === 0 && error instanceof CliError.ShowHelp && error.errors.length === 0
  return Effect.promise(() => load(needed)).pipe(
    Effect.flatMap((root) => Command.runWith(root, { version: manifest.version })(args)),
    Effect.catchIf(onlyShowedHelp, () => Effect.void),
    Effect.map(() => status.code),
    Effect.catchCause(report),
    Effect.provideContext(
      Context.make(Output.Format, format).pipe(
        Context.add(Output.Status, status),
        Context.add(CliOutput.Presenter, presenter(format)),
        Context.add(CliConfig.CliConfig, { builtIns }),
      ),
    ),
  )
}

/** Runs the command line that `Stdio` gives, and gives its exit status. */
export const runCommandLine = (registry: ReadonlyArray<Entry>): Effect.Effect<number, never, Platform> =>
  Stdio.Stdio.use(({ args }) => Effect.flatMap(args, (argv) => run(registry, argv)))
