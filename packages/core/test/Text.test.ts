import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Text } from "../src/index.ts"

it("strips what could drive a terminal and keeps the words", () => {
  expect(Text.printable("a\u001b[2Jb\u001b]0;title\u0007c\r\u009bd\u202e\n\té")).toBe("abcd\n\té")
})

it.each([
  "postgres://ann:hunter2pass@db/x",
  "Authorization: Bearer hunter2pass.abcdef",
  "DB_PASSWORD=hunter2pass",
  "DB_PASS=hunter2pass",
  "export OPENAI_KEY='a hunter2pass'",
  "SECRET_KEY_BASE=hunter2pass",
  "secret_key_base: hunter2pass",
  'db_pass = "hunter2pass"',
  "  MYSQL_PWD: hunter2pass",
  "PGPASSWORD=a;b,hunter2pass psql",
  '{"STRIPE_KEY": "hunter2pass"}',
  "GPG_PASSPHRASE=hunter2pass",
  '{"api_key": "hunter2pass"}',
  "AWS_SECRET_ACCESS_KEY=hunter2pass",
  "use loopx_agent_hunter2pass1234567890",
  "key sk-hunter2pass1234567890",
  "-----BEGIN RSA PRIVATE KEY-----\nhunter2pass",
])("redacts %s", (text) => {
  expect(Text.redact(text)).not.toContain("hunter2pass")
})

it.each([
  "SyntaxError: Unexpected token: identifier",
  "Basic authentication failed",
  "PASS: TestLogin",
  "PASS=12 FAIL=0",
  "sh: OPENAI_KEY: unbound variable",
  "PWD=/home/ann",
  "OPENAI_KEY=$FROM_VAULT",
  "const API_KEY = process.env.KEY",
  "MAX_TOKENS=4096",
  "KEYBOARD=dvorak",
  "http://localhost:3000/a@b",
])("leaves %s alone", (text) => expect(Text.redact(text)).toBe(text))

it.effect("reads UTF-16 and names bytes that are no text", () =>
  Effect.gen(function* () {
    expect(yield* Text.decode(Buffer.from("\ufeff- 计划\r\n", "utf16le"), "a")).toBe("- 计划\n")
    const error = yield* Effect.flip(Text.decode(Uint8Array.of(0x63, 0xe9, 0x20), "PLAN.md"))
    expect(error.message).toBe("PLAN.md is not UTF-8 or UTF-16 text. Save it as UTF-8 and try again.")
  }),
)
