// What the compiler sees behind the libraries' entry points, and where that is not fit for users.
import { type Node, SyntaxKind } from "typescript/ast"
import { API, ModuleKind, type Symbol, SymbolFlags } from "typescript/sync"

const namesAType = SymbolFlags.Interface | SymbolFlags.TypeAlias | SymbolFlags.Class

const isModule = ({ declarations }: Symbol): boolean => declarations[0]?.kind === SyntaxKind.SourceFile
const isOurs = ({ declarations }: Symbol): boolean => declarations[0]?.path.includes("/node_modules/") === false

const identifiersIn = ({ declarations }: Symbol): ReadonlyArray<Node> => {
  const found: Array<Node> = []
  const visit = (node: Node): void => {
    if (node.kind === SyntaxKind.Identifier) found.push(node)
    node.forEachChild(visit)
  }
  for (const declaration of declarations) declaration.resolve()?.forEachChild(visit)
  return found
}

/**
 * Exports without a doc comment, and types that a public declaration names but no entry point exports.
 * `entries` has each entry point's declaration file, by its specifier.
 */
export const flawsOf = (entries: Readonly<Record<string, string>>): ReadonlyArray<string> => {
  const api = new API({ cwd: import.meta.dirname })
  try {
    const program = api.createProgram(Object.values(entries), { module: ModuleKind.NodeNext, types: [] })
    const { checker } = program.getProject()
    const resolved = (symbol: Symbol): Symbol =>
      symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol

    const exported = new Map<Symbol, string>()
    const collect = (module: Symbol, prefix: string): void => {
      for (const member of checker.getExportsOfModule(module)) {
        const symbol = resolved(member)
        if (isModule(symbol)) collect(symbol, `${prefix}${member.name}.`)
        else exported.set(symbol, prefix + member.name)
      }
    }
    for (const [specifier, file] of Object.entries(entries)) {
      const source = program.getSourceFile(file)
      const module = source && checker.getSymbolAtLocation(source)
      if (module === undefined) throw new Error(`${file} is not a module. Run \`npm run build\`.`)
      collect(module, `${specifier}: `)
    }

    const flaws = [...exported].flatMap(([symbol, name]) =>
      checker.getDocumentationCommentOfSymbol(symbol) ? [] : [`${name} has no doc comment.`],
    )
    // It grows while it is walked: a service's shape is in the type of a private constant, its base class.
    const reached = new Map(exported)
    for (const [symbol, name] of reached) {
      for (const found of checker.getSymbolAtLocation(identifiersIn(symbol))) {
        const used = found && resolved(found)
        if (used === undefined || reached.has(used) || !isOurs(used)) continue
        if (used.flags & namesAType) flaws.push(`${name} uses the type ${used.name}, which users cannot import.`)
        else if (used.flags & SymbolFlags.BlockScopedVariable) reached.set(used, name)
      }
    }
    return [...new Set(flaws)]
  } finally {
    api.close()
  }
}
