/** What was typed and not sent. It outlasts its form, a reload and a lost connection, until it is sent or discarded. */
import { useReducer } from "preact/hooks"

export type Fields = Readonly<Record<string, string | undefined>>

/** For a browser whose storage is full. */
const unstored = new Map<string, Fields>()

const read = (key: string): Fields => unstored.get(key) ?? JSON.parse(localStorage.getItem(key) ?? "{}")

const write = (key: string, fields: Fields): void => {
  unstored.delete(key)
  try {
    if (Object.values(fields).some((value) => value !== undefined)) localStorage.setItem(key, JSON.stringify(fields))
    else localStorage.removeItem(key)
  } catch {
    unstored.set(key, fields)
  }
}

const keyOf = (name: string): string => `loopx-draft/${name}`

export const hasDraft = (name: string): boolean => Object.values(read(keyOf(name))).some(Boolean)

interface Bound {
  readonly value: string
  readonly onInput: (event: { readonly currentTarget: { readonly value: string } }) => void
}

export interface Draft {
  readonly fields: Fields
  /** A field that is set to undefined is taken out. */
  readonly set: (changes: Fields) => void
  readonly clear: () => void
  /** The attributes of an input that shows `otherwise` until something is typed. */
  readonly bind: (field: string, otherwise?: string) => Bound
  /** A field as it stands now, which may be ahead of what was last drawn. Blank is undefined. */
  readonly text: (field: string) => string | undefined
}

export const useDraft = (name: string): Draft => {
  const key = keyOf(name)
  const [, redraw] = useReducer<number, void>((times) => times + 1, 0)
  const replace = (fields: Fields): void => {
    write(key, fields)
    redraw()
  }
  const set = (changes: Fields): void => replace({ ...read(key), ...changes })
  return {
    get fields() {
      return read(key)
    },
    set,
    clear: () => replace({}),
    bind: (field, otherwise = "") => ({
      value: read(key)[field] ?? otherwise,
      onInput: ({ currentTarget: { value } }) => set({ [field]: value === otherwise ? undefined : value }),
    }),
    text: (field) => read(key)[field]?.trim() || undefined,
  }
}
