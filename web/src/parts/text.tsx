// Text that comes from a node. None of it is ever parsed as markup.
import { reveal, showBytes } from "../bytes.ts";

/** A node's message as a sentence, with `commands` set as code. */
export function Prose({ text }: { text: string }) {
  const sentence = reveal(text.charAt(0).toUpperCase() + text.slice(1)).replace(/\.?$/, ".");
  return <>{sentence.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

/** A key or a value, with its escapes set off. */
export function Bytes({ base64, keepLines }: { base64: string; keepLines?: boolean }) {
  const parts = showBytes(base64, keepLines).split(/((?:\\\\|\\x[0-9a-f]{2})+)/);
  return (
    <bdi class="bytes">
      {parts.map((part, index) => (index % 2 ? <span class="escape">{part}</span> : part))}
    </bdi>
  );
}

export function Failure({ error }: { error?: Error }) {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      <Prose text={error.message} />
    </p>
  );
}
