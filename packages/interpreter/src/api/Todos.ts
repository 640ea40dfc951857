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
  move,
  progress,
  promote,
  reopen,
  suggest,
  supersede,
  unclaim,
  update,
  type Completion,
  type Destination,
  type Details,
  type Dossier,
  type Filter,
  type Imported,
  type Listed,
  type NewTodo,
  type Progress,
} from "../services/Todos.ts"
export type { Claim } from "../services/Completion.ts"
export type { Superseded } from "../writes/Todos.ts"
export type { State } from "../facts/TodoState.ts"
export { revise, type Revision } from "../services/Revision.ts"
