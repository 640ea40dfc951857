/** A goal's way into the global registry. */
export { leaveGlobal, standing, syncGlobal, type Heartbeat, type Standing } from "../onboarding/Onboarding.ts"
export type { Consent, State } from "../onboarding/OnboardingMachine.ts"
