/** The plan that `start` is given. */
import { realpathSync } from "node:fs"
import { basename, dirname, join, parse, relative, resolve } from "node:path"
import { type LoopxError, Text } from "@loopx/core"
import { type Caller, type Store, Todos } from "@loopx/interpreter"
import { Effect } from "effect"
import { readPlan } from "../control/planFile.ts"
import type { Platform } from "../shell/platform.ts"

export interface StartPlan {
  /** From the project folder. Left out for standard input. */
  readonly file: string | undefined
  readonly title: string
  readonly importInto: (caller: Caller) => Effect.Effect<Todos.Imported, LoopxError, Store>
}

const titleIn = (text: string): string | undefined =>
  /^ {0,3}#{1,6}[ \t]+(.+?)[ \t#]*$/m.exec(text.replace(/^(```|~~~)[^]*?^\1/gm, ""))?.[1]

export const openPlan = Effect.fnUntraced(function* (
  path: string,
  root: string,
  options: { readonly independent: boolean },
): Effect.fn.Return<StartPlan, LoopxError, Platform> {
  const bytes = yield* readPlan(path)
  const name = path === "-" ? "standard input" : path
  const file =
    path === "-" ? undefined : relative(realpathSync(root), join(realpathSync(dirname(resolve(path))), basename(path)))
  const untitled = `Carry out ${file === undefined ? "the plan" : parse(file).base}`
  return {
    file,
    title: Text.oneLine(titleIn(yield* Text.decode(bytes, name)) ?? untitled, 200),
    importInto: (caller) => Todos.importPlan(caller, bytes, { ...options, name }),
  }
})
