// The small pieces that every page is made of.
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { type Cluster, membersOf, type Node } from "../api.ts";

interface CardProps {
  title: string;
  hint?: ComponentChildren;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, hint, tools, children }: CardProps) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {hint && <span class="hint">{hint}</span>}
        {tools && <div class="tools">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

interface TileProps {
  name: string;
  value: string;
  hint: string;
  bad?: boolean;
}

/** Goes in a <dl class="tiles">. */
export function Tile({ name, value, hint, bad }: TileProps) {
  return (
    <div class={bad ? "card tile bad" : "card tile"}>
      <dt>{name}</dt>
      <dd class="figure">{value}</dd>
      <dd class="hint">{hint}</dd>
    </div>
  );
}

/** A head that begins with ">" is of a column of numbers, and one with "_" is not shown. */
export function Table({ heads, children }: { heads: string[]; children: ComponentChildren }) {
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head} scope="col" class={head.startsWith(">") ? "number" : undefined}>
                <span class={head.startsWith("_") ? "unseen" : undefined}>
                  {head.replace(/^[>_]/, "")}
                </span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export type Option = readonly [value: string, text: string];

interface SelectProps {
  label: string;
  value: string;
  options: readonly Option[];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: SelectProps) {
  const id = useId();
  // A link may name what is gone.
  const all = options.some(([one]) => one === value) ? options : [...options, [value, value]];
  return (
    <span class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([one, text]) => (
          <option key={one} value={one}>
            {text}
          </option>
        ))}
      </select>
    </span>
  );
}

export const nodeOptions = (cluster: Cluster): Option[] => [
  ["", "All nodes"],
  ...membersOf(cluster).map(({ id }): Option => [`${id}`, `Node ${id}`]),
];

export const STATE_NAMES = { up: "Up", down: "Down", offline: "Draining", tombstone: "Removed" };

export const State = ({ node }: { node: Node }) => (
  <span class={`badge ${node.state}`}>{STATE_NAMES[node.state]}</span>
);

export const Swatch = ({ colour }: { colour: string }) => (
  <i class="swatch" style={{ background: `var(--${colour})` }} />
);
