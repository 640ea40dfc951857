/** Adds loopx's hook to a host's settings and takes it out again. It edits the text, so the rest stays as it was written. */
import { InvalidInput } from "@loopx/core"
import { Effect, Predicate } from "effect"
import * as Jsonc from "jsonc-parser"
import { field, listOf } from "../hook/payload.ts"
import { hookEvents, type HookHost } from "../hook/wiring.ts"

export const hookGroup = (command: string): unknown => ({ hooks: [{ type: "command", command }] })

/** Whether a hook's command is loopx's, however loopx was found when it was installed. */
export const isOurs = (command: unknown): command is string =>
  Predicate.isString(command) && /(?:^|[\s/])loopx(?:\.js)?'? hook (?:claude|codex|gemini)$/.test(command)

export interface InstalledHook {
  readonly event: string
  readonly command: string
  readonly path: Jsonc.JSONPath
  /** False when a matcher limits it to some tools. */
  readonly matchesAll: boolean
}

export const installedHooks = (text: string): ReadonlyArray<InstalledHook> =>
  Object.entries(field(Jsonc.parse(text), "hooks") ?? {}).flatMap(([event, groups]) =>
    listOf(groups).flatMap((group, groupIndex) =>
      listOf(field(group, "hooks")).flatMap((hook, index) => {
        const command = field(hook, "command")
        const matchesAll = ["", "*", ".*"].includes(String(field(group, "matcher") ?? ""))
        return isOurs(command)
          ? [{ event, command, matchesAll, path: ["hooks", event, groupIndex, "hooks", index] }]
          : []
      }),
    ),
  )

/** Claude Code's switch, or Gemini CLI's. */
export const turnsHooksOff = (text: string): boolean => {
  const settings: unknown = Jsonc.parse(text)
  return field(settings, "disableAllHooks") === true || field(field(settings, "hooksConfig"), "enabled") === false
}

const nodeAt = (text: string, path: Jsonc.JSONPath): Jsonc.Node | undefined => {
  const root = Jsonc.parseTree(text)
  return root && Jsonc.findNodeAtLocation(root, path)
}

const repeatedKey = (node: Jsonc.Node | undefined): string | undefined => {
  const keys = node?.type === "object" ? (node.children ?? []).map(({ children }) => String(children?.[0]?.value)) : []
  return keys.find((key, index) => keys.indexOf(key) !== index)
}

const flawOf = (host: HookHost, text: string): string | undefined => {
  const errors: Array<Jsonc.ParseError> = []
  // Of the three hosts, only Gemini CLI reads comments.
  const root = Jsonc.parseTree(text, errors, { disallowComments: host !== "gemini", allowEmptyContent: true })
  const [error] = errors
  if (error !== undefined) {
    const lines = text.slice(0, error.offset).split(/\r\n?|\n/)
    const what = Jsonc.printParseErrorCode(error.error)
      .replace(/(?<=.)(?=[A-Z])/g, " ")
      .toLowerCase()
    return `is not valid JSON: ${what} at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
  }
  if (root === undefined) return undefined
  if (root.type !== "object") return "does not hold a JSON object"
  const hooks = Jsonc.findNodeAtLocation(root, ["hooks"])
  // A host reads the last of two equal keys, and an edit would go to the first.
  const twice = repeatedKey(root) ?? repeatedKey(hooks)
  if (twice !== undefined) return `has the key "${twice}" twice`
  if (hooks !== undefined && hooks.type !== "object") return 'has a "hooks" that is not an object'
  const odd = hookEvents[host].find((event) => (nodeAt(text, ["hooks", event])?.type ?? "array") !== "array")
  return odd && `has a "hooks.${odd}" that is not a list`
}

/** Refuses settings that the host could not read, or that an edit could damage. */
export const check = (host: HookHost, file: string, text: string): Effect.Effect<void, InvalidInput> => {
  const flaw = flawOf(host, text)
  return flaw === undefined
    ? Effect.void
    : Effect.fail(
        new InvalidInput({
          code: "bad_settings",
          problem: `${file} ${flaw}.`,
          hint: "The file was left as it is. Mend it and try again.",
        }),
      )
}

const splice = (text: string, from: number, to: number, piece = ""): string =>
  text.slice(0, from) + piece + text.slice(to)

/** Appends a member to the object or list at `path`, in the file's own indentation and line ends. */
const append = (text: string, path: Jsonc.JSONPath, key: string | undefined, value: unknown): string => {
  const parent = nodeAt(text, path)
  if (parent === undefined) return text
  const last = parent.children?.at(-1)
  const close = parent.offset + parent.length - 1
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
  const newline = text.includes("\r\n") ? "\r\n" : "\n"
  const label = key === undefined ? "" : `${JSON.stringify(key)}: `
  const inside = text.slice(parent.offset + 1, close)
  const oneLine = last !== undefined && !inside.includes("\n")
  const margin = newline + unit.repeat(path.length + 1)
  const member = oneLine
    ? ` ${label}${JSON.stringify(value)}`
    : margin + label + JSON.stringify(value, null, unit).replaceAll("\n", margin)
  // After any comment that follows the last member, so that the comment stays on that member's line.
  const end = parent.offset + 1 + inside.trimEnd().length
  const closing = last === undefined && !text.slice(end, close).includes("\n") ? newline + unit.repeat(path.length) : ""
  const added = splice(text, end, end, member + closing)
  return last === undefined ? added : splice(added, last.offset + last.length, last.offset + last.length, ",")
}

/** Takes out the member at `path` with one comma, and leaves every comment. */
const remove = (text: string, path: Jsonc.JSONPath): string => {
  const value = nodeAt(text, path)
  const member = value?.parent?.type === "property" ? value.parent : value
  const siblings = member?.parent?.children
  if (member === undefined || siblings === undefined) return text
  const commaAfter = ({ offset, length }: Jsonc.Node): number => {
    const scanner = Jsonc.createScanner(text, true)
    scanner.setPosition(offset + length)
    scanner.scan()
    return scanner.getTokenOffset()
  }
  const start = text.slice(0, member.offset).trimEnd().length
  const end = member.offset + member.length
  const index = siblings.indexOf(member)
  const previous = siblings[index - 1]
  // Without the line end before the member, what follows it on its line could slide into a `//` comment.
  const from =
    /\/\/[^\n]*$/.test(text.slice(0, start)) && !/^,?[ \t]*\r?\n/.test(text.slice(end)) ? member.offset : start
  if (index < siblings.length - 1) return splice(splice(text, commaAfter(member), commaAfter(member) + 1), from, end)
  const without = splice(text, from, end)
  return previous === undefined ? without : splice(without, commaAfter(previous), commaAfter(previous) + 1)
}

/** Takes out a hook, and then the group, the event and the `hooks` that held nothing else. */
const removeHook = (text: string, path: Jsonc.JSONPath): string => {
  const isAlone = (depth: number): boolean => nodeAt(text, path.slice(0, depth))?.children?.length === 1
  return remove(text, path.slice(0, !isAlone(4) ? 5 : !isAlone(2) ? 3 : !isAlone(1) ? 2 : 1))
}

const removeAll = (text: string, unwanted: (hook: InstalledHook) => boolean): string =>
  installedHooks(text)
    .filter(unwanted)
    .reduceRight((rest, { path }) => removeHook(rest, path), text)

export const withoutHook = (text: string): string => removeAll(text, () => true)

/** Codex trusts a hook by its place and its text, so one that is already right is not touched. */
export const withHook = (host: HookHost, text: string, command: string): string => {
  const start = Jsonc.parseTree(text) === undefined ? `${text.trim() && `${text}\n`}{}\n` : text
  const current = removeAll(start, (hook) => hook.command !== command || !hook.matchesAll)
  return hookEvents[host].reduce((settings, event) => {
    if (installedHooks(settings).some((hook) => hook.event === event)) return settings
    const group = hookGroup(command)
    if (nodeAt(settings, ["hooks"]) === undefined) return append(settings, [], "hooks", { [event]: [group] })
    if (nodeAt(settings, ["hooks", event]) === undefined) return append(settings, ["hooks"], event, [group])
    return append(settings, ["hooks", event], undefined, group)
  }, current)
}
