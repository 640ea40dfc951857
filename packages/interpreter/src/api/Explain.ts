/** Why things are as they are: the rules behind a verdict, a todo or a turn. */
export { Explanation, MachineState, MachineStates, decision, machines, todo, turn } from "../views/explain/Explain.ts"
