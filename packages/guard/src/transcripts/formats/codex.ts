/** Codex's rollout files: items in envelopes, or bare under a header in its first releases. */
import type { Format } from "../format.ts"
import { fields, isFields, number, string } from "../json.ts"
import { responseItems } from "./responses.ts"

export const codex: Format = {
  name: "codex",
  recognises: (record) =>
    (isFields(record.payload) && /^(session_meta|response_item|event_msg|turn_context)$/.test(string(record.type))) ||
    record.record_type === "state" ||
    ("instructions" in record && "id" in record && "timestamp" in record),
  reader(out) {
    const items = responseItems(out)
    let total = 0
    return {
      read(record) {
        const payload = fields(record.payload)
        switch (record.type) {
          case "response_item":
            return items.read(payload)
          case "session_meta":
          case "turn_context":
            out.cwd ??= string(payload.cwd) || undefined
            return true
          case "compacted":
            out.compaction()
            return true
          case "event_msg": {
            // The other events repeat the items for display. A count is sent again when only the rate limits change.
            const info = fields(payload.info)
            const reported = number(fields(info.total_token_usage).total_tokens)
            if (payload.type !== "token_count" || reported === 0 || reported === total) return true
            total = reported
            out.usage(info.last_token_usage)
            return true
          }
          case undefined:
            return codex.recognises(record)
          default:
            // Any other envelope is about the session, and holds nothing that the model said or was told.
            return "payload" in record || items.read(record)
        }
      },
      end: () => items.end?.(),
    }
  },
}
