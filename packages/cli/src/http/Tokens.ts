/**
 * Who a token stands for. Each token is one file under `.loopx/tokens`, so a running server sees a new or revoked one
 * at once. An agent's is kept only as a hash. The owner's is kept whole, because every start prints its link.
 */
import { createHash, randomBytes } from "node:crypto"
import { join } from "node:path"
import { Fault } from "@loopx/core"
import { Project } from "@loopx/interpreter"
import { Context, DateTime, Effect, FileSystem, Layer, type PlatformError, Schema } from "effect"

const Grant = Schema.Struct({ goal_id: Schema.String, agent_id: Schema.String, created_at: Schema.String })
export type Grant = typeof Grant.Type

export type Bearer = "owner" | Grant

export interface TokensService {
  /** Made when it is first asked for. */
  readonly owner: Effect.Effect<string, Fault>
  /** Replaces any earlier token of that agent. */
  readonly create: (goalId: string, agentId: string) => Effect.Effect<string, Fault>
  readonly list: Effect.Effect<ReadonlyArray<Grant>, Fault>
  /** Each says whether there was a token. */
  readonly revoke: (goalId: string, agentId: string) => Effect.Effect<boolean, Fault>
  readonly revokeOwner: Effect.Effect<boolean, Fault>
  readonly identify: (token: string) => Effect.Effect<Bearer | undefined, Fault>
}

export class Tokens extends Context.Service<Tokens, TokensService>()("@loopx/cli/Tokens") {}

export const mint = (kind: string): string => `loopx_${kind}_${randomBytes(24).toString("hex")}`

/** Hashes are what gets compared, so the time that a comparison takes says nothing about a token. */
export const hashOf = (token: string): string => createHash("sha256").update(token).digest("hex")

const decodeGrant = Schema.decodeUnknownOption(Schema.fromJsonString(Grant))

const make = Effect.fnUntraced(function* (
  cwd: string | undefined,
): Effect.fn.Return<TokensService, Fault, FileSystem.FileSystem> {
  const fs = yield* FileSystem.FileSystem
  const folder = join((yield* Project.locate(cwd)).stateDir, "tokens")
  const onDisk = Effect.mapError(
    (cause: PlatformError.PlatformError) =>
      new Fault({
        code: "tokens_unavailable",
        problem: `Could not use ${folder}: ${cause.message}.`,
        hint: "Check the folder's permissions and the disk's free space.",
        cause,
      }),
  )
  const read = (name: string) =>
    fs
      .readFileString(join(folder, name))
      .pipe(Effect.catchReason("PlatformError", "NotFound", () => Effect.succeed("")))
  const readGrant = (name: string) =>
    Effect.map(read(name), (text) => {
      const grant = decodeGrant(text)
      return grant._tag === "Some" ? grant.value : undefined
    })
  const write = (name: string, text: string) =>
    Effect.andThen(
      fs.makeDirectory(folder, { recursive: true, mode: 0o700 }),
      fs.writeFileString(join(folder, name), text, { mode: 0o600 }),
    )
  const remove = (name: string) => fs.remove(join(folder, name), { force: true })
  const ownerToken = Effect.map(read("owner"), (text) => text.trim())

  const grants = Effect.gen(function* () {
    const found: Array<{ readonly name: string; readonly grant: Grant }> = []
    for (const name of (yield* fs.exists(folder)) ? yield* fs.readDirectory(folder) : []) {
      const grant = yield* readGrant(name)
      if (grant) found.push({ name, grant })
    }
    return found
  })

  const revoke = Effect.fnUntraced(function* (goalId: string, agentId: string) {
    const held = (yield* grants).filter(({ grant }) => grant.goal_id === goalId && grant.agent_id === agentId)
    for (const { name } of held) yield* remove(name)
    return held.length > 0
  }, onDisk)

  return {
    owner: Effect.gen(function* () {
      if ((yield* ownerToken) === "") yield* write("owner", `${mint("owner")}\n`)
      return yield* ownerToken
    }).pipe(onDisk),
    create: Effect.fnUntraced(function* (goal_id, agent_id) {
      const token = mint("agent")
      const grant: Grant = { goal_id, agent_id, created_at: DateTime.formatIso(yield* DateTime.now) }
      yield* revoke(goal_id, agent_id)
      yield* onDisk(write(`${hashOf(token)}.json`, JSON.stringify(grant)))
      return token
    }),
    list: Effect.map(onDisk(grants), (all) =>
      all.map(({ grant }) => grant).toSorted((a, b) => a.created_at.localeCompare(b.created_at)),
    ),
    revoke,
    revokeOwner: onDisk(Effect.flatMap(ownerToken, (token) => Effect.as(remove("owner"), token !== ""))),
    identify: Effect.fnUntraced(function* (token) {
      if (token === "") return undefined
      const hash = hashOf(token)
      return hash === hashOf(yield* ownerToken) ? "owner" : yield* readGrant(`${hash}.json`)
    }, onDisk),
  }
})

/** The tokens of the project at or above `cwd`. */
export const layer = (cwd?: string): Layer.Layer<Tokens, Fault, FileSystem.FileSystem> =>
  Layer.effect(Tokens, make(cwd))
