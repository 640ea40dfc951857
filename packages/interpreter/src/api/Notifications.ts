/** Telling the owner when a gate opens, a todo is blocked, a cap is reached, a host or a run fails, or a goal closes. */
export { Channel, Target, type Setting, get, list, remove, set, undelivered } from "../views/notify/Channels.ts"
export { Kind, Notice } from "../views/notify/Notice.ts"
export { type Options, type Sender, Undelivered, attempt, serve } from "../views/notify/Outbox.ts"
