/** Reads a call's arguments, whatever they are: circular, huge or nested without end. */
import { sketch } from "./similarity.ts"
import { Digest } from "./hash.ts"

export interface Visitor {
  /** Brackets, commas and keys, as sorted JSON has them. */
  readonly syntax: (text: string) => void
  /** `key` is the nearest key above the value. */
  readonly value: (value: unknown, key: string) => void
}

interface Frame {
  readonly node: object
  readonly keys: ReadonlyArray<string> | undefined
  readonly length: number
  readonly key: string
  index: number
}

/** Visits each object once, with its keys sorted and without recursion, so the time is linear in the input. */
export const walk = (root: unknown, visitor: Visitor): void => {
  const stack: Array<Frame> = []
  // Most arguments are one flat object, which needs no set.
  let visited: Set<object> | undefined
  const enter = (node: unknown, key: string): void => {
    if (typeof node !== "object" || node === null) return visitor.value(node, key)
    if (stack.length > 0 && (node === root || visited?.has(node))) return visitor.value("[seen above]", key)
    if (node instanceof Date) return visitor.value(node.getTime(), key)
    if (ArrayBuffer.isView(node))
      return visitor.value(
        new TextDecoder("latin1").decode(new Uint8Array(node.buffer, node.byteOffset, node.byteLength)),
        key,
      )
    if (stack.length > 0) (visited ??= new Set()).add(node)
    const keys = Array.isArray(node) ? undefined : Object.keys(node)
    if (keys && keys.length > 1) keys.sort()
    visitor.syntax(keys ? "{" : "[")
    stack.push({ node, keys, length: Array.isArray(node) ? node.length : (keys?.length ?? 0), key, index: 0 })
  }
  enter(root, "")
  for (let frame = stack.at(-1); frame !== undefined; frame = stack.at(-1)) {
    if (frame.index === frame.length) {
      visitor.syntax(frame.keys ? "}" : "]")
      stack.pop()
      continue
    }
    const index = frame.index++
    const key = frame.keys?.[index]
    if (index > 0) visitor.syntax(",")
    if (key !== undefined) visitor.syntax(`"${key}":`)
    enter(Reflect.get(frame.node, key ?? index), key ?? frame.key)
  }
}

export const excerptLength = 160

/** A short copy. A slice alone would keep the whole of a large text alive, and joining makes V8 copy it. */
export const excerpt = (text: string): string =>
  (text.length <= excerptLength ? ` ${text}` : ` ${text.slice(0, excerptLength - 1)}…`).toWellFormed().slice(1)

export interface Identity {
  readonly sig: number
  /** For the near-repeat rule. Empty where that rule does not apply. */
  readonly tokens: ReadonlyArray<number>
  readonly excerpt: string
  readonly chars: number
}

/** A call as `strict` sees it: the tool and the sorted JSON of its arguments. */
export const identify = (tool: string, args: unknown, nearUpToChars: number): Identity => {
  const parts: Array<string> = []
  walk(args, {
    syntax: (text) => parts.push(text),
    value: (value) => parts.push(typeof value === "string" ? JSON.stringify(value) : String(value)),
  })
  const json = parts.join("")
  const digest = new Digest()
  digest.add(tool)
  digest.add(json)
  const words = json.length <= nearUpToChars ? json.toLowerCase().split(/\s+/) : []
  return {
    sig: digest.value,
    // Each token carries the tool's name, so that calls to different tools are never near.
    tokens: sketch([...new Set(words)].map((word) => tool + word)),
    excerpt: excerpt(json),
    chars: json.length,
  }
}
