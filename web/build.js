// Bundles the viewer into dist/viewer.html, the page up to where clrlens appends its tables.
// With --check it writes nothing, and fails if that file is stale.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { build } from "esbuild";

const OUTPUT = "dist/viewer.html";
const read = (path) => readFileSync(path, "utf8");
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** The licence of each package that the page needs, since every page is a copy of them. */
function notices() {
  const namesByLicence = new Map();
  for (const [path, entry] of Object.entries(JSON.parse(read("package-lock.json")).packages)) {
    if (!path || entry.dev) continue;
    const file = readdirSync(path).find((name) => /^licen[cs]e/i.test(name));
    const licence = read(`${path}/${file}`).replace(/\s+/g, " ").trim();
    const name = `${path.split("node_modules/").pop()} ${entry.version}`;
    namesByLicence.set(licence, [...(namesByLicence.get(licence) ?? []), name]);
  }
  return [...namesByLicence]
    .map(([licence, names]) => `${names.join(", ")}\n${licence.replace(/-{2,}/g, "-")}`)
    .join("\n\n");
}

const { outputFiles } = await build({
  entryPoints: ["src/main.tsx", "src/styles/all.css"],
  outdir: "dist",
  write: false,
  bundle: true,
  minify: true,
  lineLimit: 200,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  legalComments: "none",
});
// main.css, which d3-flame-graph brings, is left out: styles/flame.css takes its place.
const output = (name) => outputFiles.find((file) => file.path.endsWith(name)).text;
const parts = { script: output("main.js"), style: output("all.css"), notices: notices() };
parts.scriptHash = hash(parts.script);
parts.styleHash = hash(parts.style);
const page = read("src/page.html").replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]);

if (!process.argv.includes("--check")) {
  writeFileSync(OUTPUT, page);
} else if (read(OUTPUT) !== page) {
  process.stderr.write(`web/${OUTPUT} is stale: run 'npm run build' in web/, and commit it.\n`);
  process.exitCode = 1;
}
