import { expect, it } from "vitest"
import { read } from "../../src/model/plan/Outline.ts"

it.each(["- [ ] One\n  1. [ ] Two\n", "```\n- [ ] Quoted\n```\n", "<details>\n- [ ] Folded\n</details>\n"])(
  "reads a tick that is all that changed since the last reading: %j",
  (open) => {
    const ticked = open.replaceAll("[ ]", "[x]")
    const [first, second] = [read(open), read(ticked)]
    read("Another plan")
    expect(second).toEqual(read(ticked))
    expect(second.blocks).not.toEqual(first.blocks)
    expect(read(open)).toEqual(first)
  },
)
