import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { adoptToken } from "../api.ts"
import { Field, Form } from "../parts/actions.tsx"
import { Notice, Prose } from "../parts/basics.tsx"

export const badLinkText = "The token in that link is not valid. It may have been cut off when it was copied."

export const SignIn = ({ badLink }: { readonly badLink: boolean }): VNode => {
  const [token, setToken] = useState("")
  const [problem, setProblem] = useState(badLink ? badLinkText : undefined)
  const submit = async (): Promise<void> => {
    if (await adoptToken(token.trim().replace(/^.*#token=/, ""))) location.reload()
    else setProblem("That token is not valid. Check that you copied all of it.")
  }
  return (
    <main class="sign-in">
      <img src="/icon.svg" alt="" width={36} height={36} />
      <h1>This page needs your token</h1>
      <p class="muted">
        <Prose text="Open the link that `loopx dashboard` printed, or paste what `loopx token owner` prints." />
      </p>
      {problem && <Notice tone="bad">{problem}</Notice>}
      <Form onSubmit={submit}>
        <Field label="Token">
          <input
            type="password"
            autoComplete="off"
            required
            autoFocus
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </Field>
        <button class="primary">Open the dashboard</button>
      </Form>
    </main>
  )
}
