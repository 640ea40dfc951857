import { expect, it } from "vitest"
import { agent, times, word } from "./agent.ts"

/** How much of the text had streamed when the guard stopped it. */
const stoppedAt = (text: string, chunk: number) => {
  const { send } = agent()
  for (let start = 0; start < text.length; start += chunk)
    if (send({ type: "delta", channel: "thinking", text: text.slice(start, start + chunk) }) === "abort")
      return start + chunk
  return undefined
}

const doubts = ["Wait, is that right?", "Let me check again.", "No, that cannot be.", "I am sure of it now.", "Hmm."]

it.each([
  ["a sentence", "I should look at the file again. ".repeat(400)],
  ["a word without a stop", "again ".repeat(2000)],
  ["one character", "a".repeat(9000)],
  ["blank lines", "\n".repeat(9000)],
  ["Japanese", "もう一度設定ファイルを確認します。".repeat(400)],
  ["Hindi", "मैं फ़ाइल को फिर से देखूँगा। ".repeat(400)],
  ["emoji", "🙂🙃".repeat(3000)],
  ["a few sentences in no order", times(600, (n) => doubts[(n * n + (n >> 3)) % 5]).join(" ")],
  ["a long passage", `${times(40, (n) => `Next comes ${word(n)}.`).join(" ")} `.repeat(12)],
  ["a counter", times(400, (n) => `Now I will confirm point ${n}.`).join("\n")],
  ["a list that cycles", times(150, (n) => `${n + 1}. ${doubts[n % 3]}`).join("\n")],
  ["a line of code without end", `\`\`\`\n${"console.log(value)\n".repeat(600)}`],
])("stops a flood of %s at the same place however it is chunked", (_, text) => {
  const exact = stoppedAt(text, 1)!
  expect(exact).toBeLessThan(8500)
  expect(stoppedAt(text, 37)).toBe(Math.ceil(exact / 37) * 37)
  expect(agent().say(text)).toBe("steer")
})

it.each([
  ["a table of numbers", times(300, (n) => `| ${n} | 0 | yes | Must be set. Cannot change. |`).join("\n")],
  ["a checklist", times(300, (n) => `- Shard ${n} is healthy. Nothing needs doing.`).join("\n")],
  ["a numbered list", times(200, (n) => `${n}. Rename ${word(n)}. Then run the tests.`).join("\n")],
  [
    "JSON records",
    JSON.stringify(
      times(200, (id) => ({ id, active: true, role: "member" })),
      null,
      2,
    ),
  ],
  ["a matrix", `\`\`\`\n${"0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n".repeat(64)}\`\`\``],
  ["a calculation", times(200, (n) => `Step ${n + 1}: n is ${n + 2}, so it becomes ${3 * n + 7}.`).join("\n")],
  ["log lines", times(300, (n) => `worker ${n} finished batch ${n * 3}`).join("\n")],
  ["a refrain", times(12, (n) => `The verse of ${word(n)} goes here.\nAnd we sing the refrain once more.`).join("\n")],
  ["rules between sections", times(40, (n) => `${"=".repeat(100)}\nSection ${word(n)}`).join("\n")],
])("lets %s through", (_, text) => {
  expect(stoppedAt(text, 50)).toBeUndefined()
  expect(agent().say(text)).toBe("ok")
})

it("answers a streamed flood once, with a resume", () => {
  const { send, say, heard } = agent()
  const text = "Round and round it goes. ".repeat(60)
  expect([send({ type: "delta", channel: "text", text }), say(text)]).toEqual(["abort", "ok"])
  expect(heard[0].resume).toContain("Round and round it goes.")
})

it("takes ten copies of a sentence in a row for a flood", () => {
  expect([9, 10].map((copies) => agent().say("I will now fix the bug. ".repeat(copies)))).toEqual(["ok", "steer"])
})
