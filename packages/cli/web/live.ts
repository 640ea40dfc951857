/** Keeps what is on screen current: every query is read again when the server reports a change. */
import { useEffect, useState } from "preact/hooks"
import { type ApiError, asApiError, get, open } from "./api.ts"

const readers = new Set<() => void>()
let due: number | undefined

/** Changes that come in a burst cause one reading. */
export const refresh = (): void => {
  due ??= window.setTimeout(() => {
    due = undefined
    for (const read of readers) read()
  }, 120)
}

export interface Loaded<A> {
  readonly data?: A
  readonly error?: ApiError
}

/** With `once`, for an answer that never changes, it is read again only after a failure. */
export const useQuery = <A>(path: string | undefined, { once = false } = {}): Loaded<A> => {
  const [loaded, setLoaded] = useState<Loaded<A> & { readonly path?: string }>({})
  useEffect(() => {
    if (path === undefined) return undefined
    let state: "idle" | "reading" | "outdated" | "over" = "idle"
    const settle = (result: Loaded<A>): void => {
      if (state === "over") return
      const again = state === "outdated"
      state = once && result.error === undefined ? "over" : "idle"
      // An unreachable server is the connection's news. Keeping the view mounted keeps what was typed into it.
      setLoaded((before) => (result.error?.status === 0 && before.path === path ? before : { ...result, path }))
      if (again) read()
    }
    const read = (): void => {
      if (state === "reading") state = "outdated"
      if (state !== "idle") return
      state = "reading"
      get<A>(path).then(
        (data) => settle({ data }),
        (error) => settle({ error: asApiError(error) }),
      )
    }
    read()
    readers.add(read)
    return () => {
      state = "over"
      readers.delete(read)
    }
  }, [path, once])
  return loaded.path === path ? loaded : {}
}

export type Connection = "connecting" | "live" | "lost" | "signed_out"

/** The server sends something every five seconds. That also brings in what changes with time alone, such as leases. */
const longestSilence = 15_000

const listen = async (stop: AbortController, heard: () => void): Promise<void> => {
  let watchdog: number | undefined
  const expectMore = (): void => {
    clearTimeout(watchdog)
    watchdog = window.setTimeout(() => stop.abort(), longestSilence)
  }
  try {
    expectMore()
    const reader = (await open("/events", { signal: stop.signal })).body?.getReader()
    while (reader && !(await reader.read()).done) {
      expectMore()
      heard()
    }
  } finally {
    clearTimeout(watchdog)
  }
}

/** A browser allows few connections to one server, so a tab in the background gives its stream up and polls slowly. */
export const useConnection = (): Connection => {
  const [connection, setConnection] = useState<Connection>("connecting")
  useEffect(() => {
    let current: AbortController | undefined
    let retry: number | undefined
    const disconnect = (): void => {
      clearTimeout(retry)
      current?.abort()
      current = undefined
    }
    const connect = (): void => {
      disconnect()
      if (document.hidden) return
      const stop = (current = new AbortController())
      const ended = (status?: number): void => {
        if (current !== stop) return
        setConnection(status === 401 ? "signed_out" : "lost")
        retry = window.setTimeout(connect, 1500)
      }
      listen(stop, () => {
        setConnection("live")
        refresh()
      }).then(
        () => ended(),
        (error) => ended(asApiError(error).status),
      )
    }
    connect()
    const poll = setInterval(() => document.hidden && refresh(), 30_000)
    document.addEventListener("visibilitychange", connect)
    return () => {
      disconnect()
      clearInterval(poll)
      document.removeEventListener("visibilitychange", connect)
    }
  }, [])
  return connection
}
