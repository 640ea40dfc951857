/** The work list: adding, reading and editing todos, and moving them from state to state. */
export {
  add,
  archive,
  block,
  claim,
  complete,
  defer,
  dossier,
  get,
  importPlan,
  list,
  promote,
  reopen,
  suggest,
  supersede,
  unclaim,
  update,
  type Completion,
  type Details,
  type Dossier,
  type Filter,
  type Imported,
  type Listed,
  type NewTodo,
} from "../todo/Todos.ts"
export type { Claim } from "../todo/Completion.ts"
export type { Superseded } from "../todo/Lifecycle.ts"
export type { State } from "../todo/Standing.ts"
