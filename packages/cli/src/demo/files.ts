/** The demo's repository: a small shop whose CSV export has tests and no code yet. */

const test = (name: string, body: string): string => `import assert from "node:assert/strict"
import { test } from "node:test"
import { toCsv } from "../src/csv.js"

test("${name}", () => {
  ${body}
})
`

export const files: Readonly<Record<string, string>> = {
  "package.json": `${JSON.stringify({ name: "shop", private: true, type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
  "CHANGELOG.md": "# Changes\n",
  "src/csv.js": 'export const toCsv = () => {\n  throw new Error("not written yet")\n}\n',
  "test/rows.test.js": test("writes a line for each row", 'assert.equal(toCsv([{ id: 1, item: "tea" }]), "1,tea\\n")'),
  "test/quotes.test.js": test("quotes commas", 'assert.equal(toCsv([{ item: "tea, green" }]), \'"tea, green"\\n\')'),
  "test/header.test.js": test("writes a header", 'assert.equal(toCsv([{ id: 1 }], { header: true }), "id\\n1\\n")'),
  "PLAN.md": `# CSV export

- [ ] Write orders as CSV rows
  - check: \`node --test test/rows.test.js\`
- [ ] Quote fields that hold commas
  - check: \`node --test test/quotes.test.js\`
- [ ] Announce the export in the changelog
- [ ] Add an optional header row
  - check: \`node --test test/header.test.js\`
`,
}

const quote =
  'const field = (value) => (/[",\\n]/.test(value) ? `"${String(value).replaceAll(\'"\', \'""\')}"` : value)\n'

/** `src/csv.js`, as each of the agent's edits leaves it. */
export const csv = {
  rows: 'const line = (values) => `${values.join(",")}\\n`\n\nexport const toCsv = (rows) => rows.map((row) => line(Object.values(row))).join("")\n',
  quotes: `${quote}const line = (values) => \`\${values.map(field).join(",")}\\n\`\n\nexport const toCsv = (rows) => rows.map((row) => line(Object.values(row))).join("")\n`,
  header: `${quote}const line = (values) => \`\${values.map(field).join(",")}\\n\`

export const toCsv = (rows, { header = false } = {}) =>
  [...(header ? [Object.keys(rows[0])] : []), ...rows.map(Object.values)].map(line).join("")
`,
}
