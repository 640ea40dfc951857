/** An agent's direction, against which its work is checked for drift. */
export {
  adopt,
  dismiss,
  dream,
  get,
  refresh,
  retire,
  set,
  supersede,
  type Move,
  type Refresh,
  type Standing,
} from "../services/Visions.ts"
