/** A goal's way into the global registry. */
export { leaveGlobal, standing, syncGlobal, type Heartbeat, type Standing } from "../services/Onboarding.ts"
export type { Consent, State } from "../machines/OnboardingMachine.ts"
