/** Telling the owner when a gate opens, a todo is blocked, a cap is reached, a host or a run fails, or a goal closes. */
export { Target, type Channel, type NewChannel, get, list, remove, set, undelivered } from "../views/notify/Channels.ts"
export { Kind, Notice } from "../views/notify/Notice.ts"
export { type Sender, type ServeOptions, Undelivered, serve, test } from "../views/notify/Outbox.ts"
