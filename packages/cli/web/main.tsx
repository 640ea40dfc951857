import { render } from "preact"
import { App } from "./App.tsx"
import { signIn } from "./api.ts"

// Pasting a new link into an open tab changes only the fragment.
addEventListener("hashchange", () => void signIn().then((signedIn) => signedIn && location.reload()))

await signIn()
render(<App />, document.body)
