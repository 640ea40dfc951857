import { render } from "preact"
import { App } from "./App.tsx"
import { signIn } from "./api.ts"
import { watchInput } from "./input.ts"

const show = (badLink: boolean): void => render(<App key={performance.now()} badLink={badLink} />, document.body)

// Pasting a new link into an open tab changes only the fragment.
addEventListener("hashchange", () => void signIn().then((link) => link !== "no_link" && show(link === "bad_link")))

document.documentElement.dataset.theme = localStorage.getItem("loopx-theme") ?? "system"

watchInput()
show((await signIn()) === "bad_link")
