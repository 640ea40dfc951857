// What the compiler sees behind the libraries' entry points, and where that is not fit for users.
import { type Node, SyntaxKind } from "typescript/ast"
import { API, type Checker, ModuleKind, type Symbol, SymbolFlags } from "typescript/sync"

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

const resolved = (checker: Checker, symbol: Symbol): Symbol =>
  symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol

/** One name that an entry point exports. `path` has its namespace before it. */
export interface Export {
  readonly specifier: string
  readonly name: string
  readonly path: string
  readonly symbol: Symbol
  readonly checker: Checker
}

/** `entries` has each entry point's declaration file, by its specifier. The symbols last only while `use` runs. */
export const withExports = <A>(
  entries: Readonly<Record<string, string>>,
  use: (all: ReadonlyArray<Export>, checker: Checker) => A,
): A => {
  const api = new API({ cwd: import.meta.dirname })
  try {
    const program = api.createProgram(Object.values(entries), { module: ModuleKind.NodeNext, types: [], strict: true })
    const { checker } = program.getProject()
    const membersOf = (specifier: string, module: Symbol, prefix: string): ReadonlyArray<Export> =>
      checker
        .getExportsOfModule(module)
        .toSorted((a, b) => a.name.localeCompare(b.name, "en"))
        .flatMap((member) => {
          const { name } = member
          const symbol = resolved(checker, member)
          const path = prefix + name
          return isModule(symbol)
            ? membersOf(specifier, symbol, `${path}.`)
            : [{ specifier, name, path, symbol, checker }]
        })
    const all = Object.entries(entries).flatMap(([specifier, file]) => {
      const source = program.getSourceFile(file)
      const module = source && checker.getSymbolAtLocation(source)
      if (module === undefined) throw new Error(`${file} is not a module. Run \`npm run build\`.`)
      return membersOf(specifier, module, "")
    })
    return use(all, checker)
  } finally {
    api.close()
  }
}

/** Exports without a doc comment, and types that a public declaration names but no entry point exports. */
export const flawsOf = (entries: Readonly<Record<string, string>>): ReadonlyArray<string> =>
  withExports(entries, (all, checker) => {
    const exported = new Map(all.map(({ specifier, path, symbol }) => [symbol, `${specifier}: ${path}`]))
    const flaws = [...exported].flatMap(([symbol, name]) =>
      checker.getDocumentationCommentOfSymbol(symbol) ? [] : [`${name} has no doc comment.`],
    )
    // It grows while it is walked: a service's shape is in the type of a private constant, its base class.
    const reached = new Map(exported)
    for (const [symbol, name] of reached) {
      for (const found of checker.getSymbolAtLocation(identifiersIn(symbol))) {
        const used = found && resolved(checker, found)
        if (used === undefined || reached.has(used) || !isOurs(used)) continue
        if (used.flags & namesAType) flaws.push(`${name} uses the type ${used.name}, which users cannot import.`)
        else if (used.flags & SymbolFlags.BlockScopedVariable) reached.set(used, name)
      }
    }
    return [...new Set(flaws)]
  })
