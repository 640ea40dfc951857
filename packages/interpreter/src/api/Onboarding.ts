/** A goal's way into the global registry, and to a heartbeat that runs it. */
export {
  installHeartbeat,
  leaveGlobal,
  prefer,
  standing,
  syncGlobal,
  tick,
  uninstallHeartbeat,
  type Heartbeat,
  type Preferences,
  type Standing,
} from "../services/Onboarding.ts"
export { readOnlyMap, type Mapped, type ProjectMap } from "../services/ProjectMap.ts"
export type { Consent, State } from "../machines/OnboardingMachine.ts"
