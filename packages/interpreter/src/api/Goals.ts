/** Starting a goal, its settings and agents, and pausing and closing it. */
export {
  close,
  configure,
  connect,
  get,
  list,
  pause,
  registerAgents,
  resolve,
  resume,
  type Connected,
  type Settings,
} from "../services/Goals.ts"
