// node bundle.ts DIRECTORY: writes the files that src/admin/pages.cc embeds.
import { build } from "esbuild";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const outdir = process.argv[2];
if (!outdir) throw new Error("name the directory to write to");

const { metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/index.html", out: "index" },
    { in: "src/icon.svg", out: "icon" },
  ],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  format: "esm",
  minify: true,
  target: ["chrome123", "firefox121", "safari17.5"],
  metafile: true,
  logLevel: "warning",
});

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/([^/]+)/.exec(path)?.[1] ?? []),
);
const notices = [...bundled].sort().map((name) => {
  const [license] = globSync(`node_modules/${name}/LICENSE*`);
  if (!license) throw new Error(`${name} has no LICENSE file to pass on; choose another package`);
  return `${name}\n\n${readFileSync(license, "utf8")}`;
});
writeFileSync(join(outdir, "licenses.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
