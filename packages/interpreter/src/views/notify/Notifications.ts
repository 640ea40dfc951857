/** Telling the owner when a gate opens, a todo is blocked, a cap is reached or a goal closes. */
export { Channel, Target, get, list, remove, set, undelivered } from "./Channels.ts"
export { Kind, Notice } from "./Notice.ts"
export { type Options, type Sender, Undelivered, attempt, serve } from "./Outbox.ts"
