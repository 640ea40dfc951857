// The reference for readers: each export under the name that it is imported by, with its doc comment and its signature.
import { SymbolFlags } from "typescript/sync"
import { type Export, withExports } from "./api-surface.ts"

/** Past this, an editor is the better place to read a type. */
const longestSignature = 2500

/** A schema's declaration spells out all that it nests, so a record is shown as the type that it decodes to. */
const recordOf = ({ name, symbol, checker }: Export): string => {
  const type = checker.getDeclaredTypeOfSymbol(symbol)
  const whole = checker.typeToString(type)
  if (!whole.startsWith("{") || / \| \{/.test(whole)) return `type ${name} = ${whole}`
  const fields = checker.getPropertiesOfType(type).map((field) => {
    const comment = checker.getDocumentationCommentOfSymbol(field).replace(/\s+/g, " ")
    const text = checker.typeToString(checker.getTypeOfSymbol(field)).replace(/ \| undefined$/, "")
    const optional = field.flags & SymbolFlags.Optional ? "?" : ""
    return `${comment && `  /** ${comment} */\n`}  ${field.name}${optional}: ${text.replaceAll("readonly ", "")}`
  })
  return `type ${name} = {\n${fields.join("\n")}\n}`
}

const signatureOf = (exported: Export): string => {
  const texts = exported.symbol.declarations.flatMap((declaration) => declaration.resolve()?.getText() ?? [])
  if (texts.some((text) => /= typeof \w+\.Type;$/.test(text))) return recordOf(exported)
  return texts
    .join("\n")
    .replace(/^(?:export )?(?:declare )?/gm, "")
    .replace(new RegExp(`^${exported.symbol.name}\\b`), exported.name)
    .replace(/ extends \w+_base(?: \{\s*\})?/, "")
    .replace(/(?<=^\w+: Machine\.Machine<).*/s, "...>")
    .replace(/import\("[^"]+"\)\./g, "")
    .replace(/^(?: {4})+/gm, (indent) => indent.slice(indent.length / 2))
    .replace(/;$/gm, "")
}

const sectionOf = (exported: Export): string => {
  const { path, symbol, checker } = exported
  const signature = signatureOf(exported)
  const code = signature.length <= longestSignature && `\`\`\`ts\n${signature}\n\`\`\``
  return [`### ${path}`, checker.getDocumentationCommentOfSymbol(symbol), code].filter(Boolean).join("\n\n")
}

export const pageName = (specifier: string): string => specifier.replace("@loopx/", "").replaceAll("/", "-")

/** A page for each entry point, by its path. Reads the declarations of the last build. */
export const apiReferences = (entries: Readonly<Record<string, string>>): Record<string, string> =>
  withExports(entries, (all) => {
    const pages = Object.keys(entries).map((specifier) => {
      const own = all.filter((each) => each.specifier === specifier)
      const groups = Map.groupBy(own, ({ path }) => (path.includes(".") ? path.split(".")[0] : "Top level"))
      const contents = [...groups.keys()].map((group) => `[${group}](#${group?.toLowerCase().replace(" ", "-")})`)
      const sections = [...groups].flatMap(([group, members]) => [`## ${group}`, ...members.map(sectionOf)])
      const parts = [`# ${specifier}`, ...(groups.size > 1 ? [contents.join(", ")] : []), ...sections]
      return [`docs/api/${pageName(specifier)}.md`, parts.join("\n\n")]
    })
    return Object.fromEntries(pages)
  })
