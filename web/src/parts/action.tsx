// What changes the cluster goes through here, so it is always confirmed first.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { refreshAll } from "../poll.ts";
import { closeDialog, Dialog } from "./dialog.tsx";
import { Failure } from "./text.tsx";

interface ActionProps {
  verb: string;
  question: string;
  dangerous?: boolean;
  /** Gets the fields among the children, and gives a sentence on what it did. */
  run: (fields: FormData) => Promise<string>;
  /** What the user should know first. */
  children: ComponentChildren;
}

const TOAST_MS = 6000;
let propose: (action: ActionProps) => void = () => undefined;

export function Action(props: ActionProps) {
  return (
    <button aria-haspopup="dialog" onClick={() => propose(props)}>
      {props.verb}…
    </button>
  );
}

/** Asks, and says what was done. It is apart from the buttons, which come and go with the data. */
export function ActionDesk() {
  const [proposed, setProposed] = useState<ActionProps>();
  const [news, setNews] = useState<{ text: string }>();
  useEffect(() => {
    propose = setProposed;
    const timer = setTimeout(() => setNews(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [news]);
  return (
    <>
      {proposed && (
        <Dialog title={proposed.question} onClose={() => setProposed(undefined)}>
          <Confirmation action={proposed} announce={(text) => setNews({ text })} />
        </Dialog>
      )}
      <div class="toast" role="status">
        {news?.text}
      </div>
    </>
  );
}

interface ConfirmationProps {
  action: ActionProps;
  announce: (text: string) => void;
}

function Confirmation({ action: { verb, dangerous, run, children }, announce }: ConfirmationProps) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const submit = async (form: HTMLFormElement) => {
    setBusy(true);
    try {
      announce(await run(new FormData(form)));
      closeDialog(form);
    } catch (failure) {
      // The user may have closed the dialog meanwhile, and must still learn of it.
      if (form.isConnected) setError(failure as Error);
      else announce(`${verb} failed: ${(failure as Error).message}.`);
    }
    setBusy(false);
    refreshAll();
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void submit(event.currentTarget);
      }}
    >
      {children}
      <Failure error={error} />
      <div class="tools">
        <button type="button" onClick={(event) => closeDialog(event.currentTarget)}>
          Cancel
        </button>
        <button class={dangerous ? "danger" : "primary"} aria-disabled={busy}>
          {busy ? "Working…" : verb}
        </button>
      </div>
    </form>
  );
}
