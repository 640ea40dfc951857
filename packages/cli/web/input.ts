/** What holds for every control: one press has one effect, and the keyboard never loses its place. */

/** The second half of a double click lands on whatever has come under the pointer since the first. */
const ignoreRepeat = (event: MouseEvent | KeyboardEvent): void => {
  const repeats = event instanceof MouseEvent ? event.detail > 1 : event.repeat && event.key === "Enter"
  const control = event.target instanceof Element ? event.target.closest("button, a") : null
  const resting = event instanceof MouseEvent && control?.ariaDisabled === "true"
  if (!resting && !(repeats && control?.closest("[data-repeats]") === null)) return
  event.stopPropagation()
  event.preventDefault()
}

/** When the focused element goes, the focus moves to its successor of the same id, or else to the nearest region. */
const keepFocus = (): void => {
  let path: ReadonlyArray<HTMLElement> = []
  document.addEventListener("focusin", (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement)
  })
  new MutationObserver((changes) => {
    const [last] = path
    if (last === undefined || document.activeElement !== document.body) return
    if (!changes.some(({ removedNodes }) => [...removedNodes].some((node) => node.contains(last)))) return
    const heir = document.getElementById(last.id) ?? path.find((each) => each.isConnected && each.matches("[tabindex]"))
    heir?.focus({ preventScroll: true })
  }).observe(document.body, { childList: true, subtree: true })
}

export const watchInput = (): void => {
  addEventListener("click", ignoreRepeat, { capture: true })
  addEventListener("keydown", ignoreRepeat, { capture: true })
  keepFocus()
}
