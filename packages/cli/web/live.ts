/** Keeps what is on screen current: every query is read again when the server reports a change. */
import { useEffect, useRef, useState } from "preact/hooks"
import { type ApiError, asApiError, follow, get } from "./api.ts"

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

interface Reading {
  /** For an answer that is costly: it is read again only when this changes, or after a failure. */
  readonly version?: number
  /** The answer for the path before stays until the next has come. */
  readonly keep?: boolean
}

export const useQuery = <A>(path: string | undefined, { version, keep = false }: Reading = {}): Loaded<A> => {
  const [loaded, setLoaded] = useState<Loaded<A> & { readonly path?: string }>({})
  const reread = useRef<() => void>(undefined)
  useEffect(() => {
    if (path === undefined) return undefined
    let state: "idle" | "reading" | "outdated" | "over" = "idle"
    const settle = (result: Loaded<A>): void => {
      if (state === "over") return
      const again = state === "outdated"
      state = "idle"
      if (version === undefined || result.error) readers.add(read)
      else readers.delete(read)
      // An unreachable server is the connection's news.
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
    reread.current = read
    if (version === undefined) readers.add(read)
    return () => {
      state = "over"
      readers.delete(read)
    }
  }, [path])
  useEffect(() => reread.current?.(), [path, version])
  return loaded.path === path || keep ? loaded : {}
}

/** A stream's events so far. One that breaks, or ends while more is `expected`, is read again from its start. */
export const useFollowed = <A>(path: string, expected: boolean): Loaded<ReadonlyArray<A>> => {
  const [loaded, setLoaded] = useState<Loaded<ReadonlyArray<A>>>({})
  const isExpected = useRef(expected)
  isExpected.current = expected
  useEffect(() => {
    let stop = new AbortController()
    let retry: number | undefined
    const read = (): void => {
      clearTimeout(retry)
      stop.abort()
      // A tab in the background leaves the browser's few connections to the others.
      if (document.hidden) return
      const { signal } = (stop = new AbortController())
      const again = (): void => void (retry = window.setTimeout(read, 1500))
      let all: ReadonlyArray<A> = []
      const show = (events: ReadonlyArray<A>): void => {
        const data = (all = all.concat(events))
        setLoaded((before) => (before.data && before.data.length >= data.length ? before : { data }))
      }
      follow<A>(path, signal, show).then(
        () => {
          show([])
          if (isExpected.current) again()
        },
        (cause) => {
          const error = asApiError(cause)
          if (error.status !== 0) setLoaded({ error })
          else if (!signal.aborted) again()
        },
      )
    }
    read()
    document.addEventListener("visibilitychange", read)
    return () => {
      clearTimeout(retry)
      stop.abort()
      document.removeEventListener("visibilitychange", read)
    }
  }, [path])
  return loaded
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
    await follow("/events", stop.signal, () => {
      expectMore()
      heard()
    })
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
