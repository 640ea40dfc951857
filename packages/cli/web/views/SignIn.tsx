import type { VNode } from "preact"
import { saveToken } from "../api.ts"
import { Field, Form } from "../parts/actions.tsx"
import { Prose } from "../parts/basics.tsx"

export const SignIn = (): VNode => (
  <main class="sign-in">
    <img src="/icon.svg" alt="" width={36} height={36} />
    <h1>This page needs your token</h1>
    <p class="muted">
      <Prose text="Open the link that `loopx dashboard` printed, or paste what `loopx token owner` prints." />
    </p>
    <Form
      onSubmit={(value) => {
        saveToken(value("token").replace(/^.*#token=/, ""))
        location.reload()
      }}
    >
      <Field label="Token">
        <input name="token" type="password" autoComplete="off" required autoFocus />
      </Field>
      <button class="primary">Open the dashboard</button>
    </Form>
  </main>
)
