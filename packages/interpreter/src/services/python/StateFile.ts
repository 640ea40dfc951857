/** The Python LoopX's ACTIVE_GOAL_STATE.md: front matter, then sections, some of which list todos a line each. */
import { Option, Schema } from "effect"

export type Role = "user" | "agent" | "archive"

export interface Item {
  readonly role: Role
  readonly line: number
  readonly box: string
  text: string
  readonly metadata: Map<string, string>
}

export interface StateFile {
  readonly frontMatter: ReadonlyMap<string, string>
  readonly items: ReadonlyArray<Item>
  /** Whatever is not a todo, by the heading above it. */
  readonly prose: ReadonlyMap<string, string>
}

const roles: ReadonlyArray<readonly [Role, RegExp]> = [
  ["archive", /todo archive|work archive|completed archive|completed work|完成归档|待办归档/i],
  ["user", /user todo|owner (?:review )?reading queue/i],
  ["agent", /agent todo|codex todo/i],
]

const asJsonString = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.String))

const unquoted = (value: string): string =>
  Option.getOrElse(asJsonString(value), () => value.replace(/^(["'])(.*)\1$/, "$2"))

const percentDecoded = Option.liftThrowable(decodeURIComponent)

const pairsIn = (comment: string): ReadonlyArray<readonly [string, string]> =>
  comment.split(/\s+/).flatMap((word) => {
    const [, key, value = ""] = /^(\w+)=(.+)$/.exec(word) ?? []
    return key === undefined ? [] : [[key, Option.getOrElse(percentDecoded(value), () => value)] as const]
  })

export const parse = (source: string): StateFile => {
  const lines = source.split("\n")
  const bodyStart = lines[0]?.trim() === "---" ? lines.findIndex((line, at) => at > 0 && line.trim() === "---") + 1 : 0
  const frontMatter = new Map<string, string>()
  for (const line of lines.slice(0, bodyStart)) {
    const [, key, value = ""] = /^(\w+):(.*)$/.exec(line) ?? []
    if (key !== undefined) frontMatter.set(key, unquoted(value.trim()))
  }

  const items: Array<Item> = []
  const prose = new Map<string, string>()
  let heading = ""
  let role: Role | undefined
  let fence: string | undefined
  let open: Item | undefined
  for (const [index, line] of lines.entries()) {
    const content = line.trim()
    if (index < bodyStart || content === "") continue
    const mark = /^(?:`{3,}|~{3,})/.exec(content)?.[0]
    if (fence !== undefined || mark !== undefined) {
      fence = fence === undefined ? mark : mark?.startsWith(fence) ? undefined : fence
      continue
    }
    const bullet = role && /^[-*]\s+\[([ xX-])\](.*)$/.exec(content)
    if (line.startsWith("## ")) {
      heading = content.slice(3).trim()
      role = roles.find(([, pattern]) => pattern.test(heading))?.[0]
      open = undefined
    } else if (role && bullet) {
      const [, box = " ", text = ""] = bullet
      open = { role, line: index + 1, box: box.toLowerCase(), text: text.trim(), metadata: new Map() }
      items.push(open)
    } else if (content.startsWith("<!--")) {
      const comment = /^<!--\s*loopx:(?:todo\s|\s*(?=\w+=))(.*)-->$/.exec(content)?.[1]
      for (const [key, value] of pairsIn(comment ?? "")) open?.metadata.set(key, value)
    } else if (open && /^\s/.test(line)) {
      open.text += ` ${content}`
    } else {
      open = undefined
      if (heading !== "") prose.set(heading, prose.has(heading) ? `${prose.get(heading)}\n${content}` : content)
    }
  }
  return { frontMatter, items, prose }
}
