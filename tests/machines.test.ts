/** The explorer over every machine that loopx runs. A new machine is covered as soon as it is listed. */
import { Schema, SchemaAST } from "effect"
import { expect, it } from "vitest"
import { Explorer, Machine } from "@loopx/core"
import { Machines } from "@loopx/interpreter"
import { machines } from "../packages/cli/src/machines.ts"
import { written } from "../packages/guard/test/guard/alphabets.ts"

type Any = Machine.Machine<Machine.Types>

/** On both sides of every threshold in the tables. */
const numbers = [0, 1, 2, 3, 5, 15, 20]
const mostCombinations = 5000
const neighbourhoodsPerRule = 12

const valuesOf = (ast: SchemaAST.AST): ReadonlyArray<unknown> => {
  if (SchemaAST.isUnion(ast)) return ast.types.flatMap(valuesOf)
  if (SchemaAST.isLiteral(ast)) return [ast.literal]
  if (SchemaAST.isBoolean(ast)) return [false, true]
  if (SchemaAST.isNumber(ast)) return numbers
  if (SchemaAST.isUndefined(ast)) return [undefined]
  throw new Error(`A field of type ${ast._tag} has no obvious values. Write the machine's alphabet by hand.`)
}

/**
 * Every combination of one input's fields, where those are few. Otherwise it changes one field at a time, starting from
 * inputs that each rule has taken, which finds the inputs on both sides of each rule's condition.
 */
const inputsOf = (machine: Any, { propertySignatures }: SchemaAST.Objects): ReadonlyArray<Machine.Tagged> => {
  const fields = propertySignatures.map(({ name, type }) => [name, valuesOf(type)] as const)
  const first = Object.fromEntries(fields.map(([name, values]) => [name, values[0]])) as Machine.Tagged
  if (fields.reduce((size, [, values]) => size * values.length, 1) <= mostCombinations)
    return Explorer.combinations(first, Object.fromEntries(fields))

  const found = new Map([[JSON.stringify(first), first]])
  const expanded = new Map<string, number>()
  for (const input of found.values()) {
    const rules = Object.keys(machine.states)
      .map((state) => Machine.step(machine, { ...machine.initial, state }, input).interpretation.rule)
      .join()
    expanded.set(rules, (expanded.get(rules) ?? 0) + 1)
    if (expanded.get(rules)! > neighbourhoodsPerRule) continue
    for (const [name, values] of fields) {
      for (const neighbour of values.map((value) => ({ ...input, [name]: value })))
        found.set(JSON.stringify(neighbour), neighbour)
    }
  }
  return [...found.values()]
}

const alphabetOf = (machine: Any): ReadonlyArray<Machine.Tagged> => {
  const { ast } = machine.input
  const members = SchemaAST.isUnion(ast) ? ast.types : [ast]
  return members.filter(SchemaAST.isObjects).flatMap((member) => inputsOf(machine, member))
}

it("lists the seventeen machines, the monitor and the stall table, under names of their own", () =>
  expect(new Set(machines.map(({ name }) => name)).size).toBe(19))

it.each(machines as ReadonlyArray<Any>)(
  "$name keeps its invariants, reaches every state and fires every rule",
  (machine) => {
    const byHand = written[machine.name] as Explorer.Options<Machine.Types> | undefined
    const options = byHand ?? { alphabet: alphabetOf(machine), maxDepth: 30 }
    const isInput = Schema.is(machine.input)
    expect(byHand?.alphabet.filter((input) => !isInput(input)) ?? []).toEqual([])
    const report = Explorer.explore(machine, options)
    expect(Explorer.findings(report)).toEqual([])
    if (!byHand) expect(report.exhaustive).toBe(true)
  },
)

const findingsWith = (sound: Machine.Description, rules: (rules: Any["rules"]) => Any["rules"]) => {
  const machine = sound as Any
  const broken = { ...machine, rules: rules(machine.rules) }
  return Explorer.findings(Explorer.explore(broken, { alphabet: alphabetOf(broken) }))
}

it("fails a gate table that lets an agent approve, and shows the path", () => {
  expect(findingsWith(Machines.gate, (rules) => rules.filter(({ name }) => name !== "owner-only"))).toEqual([
    `"Only the owner's approval consumes a scope" is broken by: {"_tag":"Approve","byOwner":false} [approve] -> consumed`,
  ])
})

it("fails a todo table that completes past a gate, by the shortest path", () => {
  const [finding] = findingsWith(Machines.todo, (rules) => rules.filter(({ name }) => name !== "gate-open"))
  expect(finding).toMatch(/no open gate" is broken by: [^;]+\[promote\] -> open; [^;]+"gated":true[^;]+ -> done$/)
})

it("fails a quota table that weighs a fallback before the budget", () => {
  const findings = findingsWith(Machines.quota, (rules) =>
    rules.toSorted((a, b) => Number(b.name === "fallback") - Number(a.name === "fallback")),
  )
  expect(findings).toContainEqual(expect.stringMatching(/^"No turn runs .+ \[fallback\] -> eligible$/))
})
