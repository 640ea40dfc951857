/** Questions to the owner, which hold work until they are answered. */
export { approve, defer, list, open, reject, type Decided, type NewGate, type Question } from "../services/Gates.ts"
