/** Stopping a goal's runs, from any process and any machine. */
export { stop, untilSettled, type Stopping } from "../services/Runs.ts"
