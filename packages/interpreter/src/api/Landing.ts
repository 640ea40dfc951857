/** The end of a goal's journey: its summary, merging it or opening a pull request, and clearing up. */
export { merge, type Landed, type Merged, type Opened, type Options } from "../services/Landing.ts"
export { prune, type Pruned, type PruneOptions } from "../services/Pruning.ts"
export { Summary, summary, type Delivered } from "../views/LandingSummary.ts"
export { markdown, plainText, pullRequest } from "../views/LandingText.ts"
