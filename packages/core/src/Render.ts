/** Draws a machine from its rule table. */
import type * as Machine from "./Machine.ts"

/** A change of state, with the names of the rules that make it. */
export interface Edge {
  readonly from: string
  readonly to: string
  readonly rules: ReadonlyArray<string>
}

/** The changes of state that the table allows. Rules that join the same two states share an edge. */
export const edges = (machine: Machine.Description): ReadonlyArray<Edge> => {
  const byEnds = new Map<string, Edge>()
  for (const { name, from: sources, to } of machine.rules) {
    if (to === undefined) continue
    for (const from of sources ?? Object.keys(machine.states)) {
      if (from === to) continue
      const ends = JSON.stringify([from, to])
      byEnds.set(ends, { from, to, rules: [...(byEnds.get(ends)?.rules ?? []), name] })
    }
  }
  return [...byEnds.values()]
}

/** A Mermaid state diagram, with `current` highlighted if given. */
export const mermaid = (machine: Machine.Description, options: { readonly current?: string } = {}): string => {
  // Numbered ids keep state names that Mermaid reserves, such as "default", from breaking the diagram.
  const states = Object.keys(machine.states)
  const id = (state: string): string => `s${states.indexOf(state)}`
  const label = (text: string): string => text.replace(/["\n:;]/g, " ")
  return [
    "stateDiagram-v2",
    ...states.map((state) => `  state "${label(state)}" as ${id(state)}`),
    `  [*] --> ${id(machine.initial.state)}`,
    ...edges(machine).map(({ from, to, rules }) => `  ${id(from)} --> ${id(to)}: ${label(rules.join(", "))}`),
    ...(options.current === undefined
      ? []
      : ["  classDef current font-weight:bold,stroke-width:3px", `  class ${id(options.current)} current`]),
  ].join("\n")
}

const table = (header: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string>>): string =>
  [header, header.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`)
    .join("\n")

const code = (names: ReadonlyArray<string>): string => names.map((name) => `\`${name}\``).join(", ")

/** A reference section: states, diagram, rules in order, invariants. */
export const markdown = (machine: Machine.Description): string =>
  [
    `## ${machine.name}`,
    machine.summary,
    table(
      ["State", "Meaning"],
      Object.entries(machine.states).map(([state, meaning]) => [code([state]), meaning]),
    ),
    `\`\`\`mermaid\n${mermaid(machine)}\n\`\`\``,
    table(
      ["Rule", "From", "Input", "To", "Decision", "Why"],
      [
        ...machine.rules.map((rule) => [
          code([rule.name]),
          rule.from ? code(rule.from) : "any",
          code(rule.on),
          rule.to === undefined ? "stays" : code([rule.to]),
          code([rule.decision]),
          rule.because,
        ]),
        ["otherwise", "any", "any", "stays", code([machine.otherwise.decision]), machine.otherwise.because],
      ],
    ),
    ...(machine.invariants.length === 0
      ? []
      : ["Invariants:", machine.invariants.map(({ name }) => `- ${name}`).join("\n")]),
  ].join("\n\n")
