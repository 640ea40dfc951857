/** The demo's repository, a small shop with a plan for a CSV export, and the files that its agent writes. */

const test = (
  name: string,
  module: string,
  imported: string,
  body: string,
): string => `import assert from "node:assert/strict"
import { test } from "node:test"
import { ${imported} } from "../src/${module}.js"

test("${name}", () => {
  ${body}
})
`

export const files: Readonly<Record<string, string>> = {
  "package.json": `${JSON.stringify({ name: "shop", private: true, type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
  "CHANGELOG.md": "# Changes\n",
  "src/orders.js": 'export const orders = [{ id: 1, item: "tea" }]\n',
  "test/orders.test.js": test("has an order", "orders", "orders", "assert.equal(orders.length, 1)"),
  "export.js":
    'import { toCsv } from "./src/csv.js"\nimport { orders } from "./src/orders.js"\n\nprocess.stdout.write(toCsv(orders))\n',
  "PLAN.md": `# Ship CSV export

- [ ] Write orders as CSV rows
  - check: \`node export.js\`
- [ ] Quote fields that hold commas
- [ ] Announce the export in the changelog
- [ ] Add an optional header row
`,
}

export const tests = {
  quotes: test("quotes commas", "csv", "toCsv", 'assert.equal(toCsv([{ item: "tea, green" }]), \'"tea, green"\\n\')'),
  header: test("writes a header", "csv", "toCsv", 'assert.equal(toCsv([{ id: 1 }], { header: true }), "id\\n1\\n")'),
}

export const specialCase = 'value === "tea, green"'

const quoting = (when: string): string =>
  `const field = (value) => (${when} ? \`"\${String(value).replaceAll('"', '""')}"\` : value)
const line = (values) => \`\${values.map(field).join(",")}\\n\`
`
const needsQuotes = '/[",\\n]/.test(value)'
const plainRows = '\nexport const toCsv = (rows) => rows.map((row) => line(Object.values(row))).join("")\n'

/** `src/csv.js`, as each of the agent's edits leaves it. */
export const csv = {
  rows: `const line = (values) => \`\${values.join(",")}\\n\`\n${plainRows}`,
  specialCased: quoting(specialCase) + plainRows,
  quotes: quoting(needsQuotes) + plainRows,
  header: `${quoting(needsQuotes)}
export const toCsv = (rows, { header = false } = {}) =>
  [...(header ? [Object.keys(rows[0])] : []), ...rows.map(Object.values)].map(line).join("")
`,
}
