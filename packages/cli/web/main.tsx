import { render } from "preact"
import { App } from "./App.tsx"
import { signIn } from "./api.ts"

// Pasting a new link into an open tab changes only the fragment.
addEventListener("hashchange", () => void signIn().then((signedIn) => signedIn && location.reload()))

document.documentElement.dataset.theme = localStorage.getItem("loopx-theme") ?? "system"

await signIn()
render(<App />, document.body)
