/** Things outside the project that are watched for a change. */
export { add, list, poll, report, type NewMonitor, type Poll } from "../services/Monitors.ts"
