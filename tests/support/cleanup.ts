/** Test files share the modules that they import, so an `afterAll` at the top of a helper would serve only the first. */
const cleanups: Array<() => unknown> = []

/** Runs `cleanup` at the end of this test file and of every later one. */
export const afterEveryFile = (cleanup: () => unknown) => void cleanups.unshift(cleanup)

export const cleanUp = async () => {
  for (const cleanup of cleanups) await cleanup()
}
