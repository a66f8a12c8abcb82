// Keys and values are any bytes. These turn them into text that hides nothing, and back.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

// A string with one character for each byte, as atob gives.
type Binary = string;

const toBinary = (text: string): Binary =>
  Array.from(encoder.encode(text), (byte) => String.fromCharCode(byte)).join("");
const hex = (byte: Binary) => byte.charCodeAt(0).toString(16).padStart(2, "0");
const escaped = (bytes: Binary) => bytes.replace(/[^]/g, (byte) => `\\x${hex(byte)}`);

// What draws nothing, passes for a space, or reorders its neighbours.
const INVISIBLE = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const SEQUENCE =
  /[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Escapes the invisible characters of a text. */
export const reveal = (text: string, keepLines = false) =>
  text.replace(INVISIBLE, (one) => (keepLines && one === "\n" ? one : escaped(toBinary(one))));

/** UTF-8 as it is, with \xNN for other bytes and for invisible characters, and \\ for \. */
export function showBytes(base64: string, keepLines = false): string {
  const text = atob(base64)
    .replaceAll("\\", "\\\\")
    .replace(SEQUENCE, (bytes) => {
      const decoded = decoder.decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
      return decoded.includes("\ufffd") ? escaped(bytes) : decoded;
    });
  return reveal(text, keepLines).replace(/^ | $/g, escaped);
}

/** The inverse of showBytes. A backslash that begins no escape stands for itself. */
export const parseBytes = (text: string) =>
  btoa(
    toBinary(text).replace(/\\(?:x([0-9a-fA-F]{2})|\\)/g, (_, digits?: string) =>
      digits ? String.fromCharCode(parseInt(digits, 16)) : "\\",
    ),
  );

export function hexDump(base64: string): string {
  const lines = atob(base64).match(/[^]{1,16}/g) ?? [];
  return lines
    .map((bytes, line) => {
      const offset = (line * 16).toString(16).padStart(6, "0");
      const digits = Array.from(bytes, hex).join(" ").padEnd(47);
      return `${offset}  ${digits}  ${bytes.replace(/[^ -~]/g, ".")}`;
    })
    .join("\n");
}

export interface Keyspace {
  name: string;
  prefix: string;
}

/** The keyspace and the key that a region's bound falls on. Between keyspaces, it has none. */
export function locate(bound: string, keyspaces: Keyspace[]): { keyspace?: string; key: string } {
  const bytes = atob(bound);
  const [home] = keyspaces
    .map(({ name, prefix }) => ({ name, prefix: atob(prefix) }))
    .filter(({ prefix }) => bytes.startsWith(prefix))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  return { keyspace: home?.name, key: btoa(bytes.slice(home?.prefix.length ?? 0)) };
}
