// Run by `wardian build` in a module's folder: node build.mjs TOOLS MAIN OUTPUT
import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { SourceMap, createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [tools, main, output] = process.argv.slice(2);
const sdk = dirname(fileURLToPath(import.meta.url));
const require = createRequire(join(resolve(tools), "node_modules/"));

function checkTypes() {
  const compiler = join(resolve(tools), "node_modules/typescript/bin/tsc");
  const { status } = spawnSync(process.execPath, [compiler, "--project", "."], { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(1);
}

async function bundle() {
  const entry = `import { guest, prepare } from ${JSON.stringify(join(sdk, "src/exports.ts"))};
    prepare(() => require(${JSON.stringify(resolve(main))}));
    export { guest };`;
  const { outputFiles } = await require("esbuild").build({
    stdin: { contents: entry, resolveDir: "." },
    alias: { wardian: join(sdk, "src/index.ts") },
    external: ["wardian:module/*"],
    bundle: true,
    format: "esm",
    platform: "neutral",
    mainFields: ["module", "main"],
    target: "es2024",
    sourcemap: "external",
    outfile: "bundle.js",
    write: false,
    logLevel: "warning",
  });
  const [map, code] = [".map", ".js"].map((end) => outputFiles.find((file) => file.path.endsWith(end)).text);
  // On the first line, so that no other line moves.
  return `const WARDIAN_LINES = ${JSON.stringify(origins(code, new SourceMap(JSON.parse(map))))};${code}`;
}

function origins(code, map) {
  return code.split("\n").map((text, line) => {
    const { generatedLine, originalSource, originalLine } = map.findEntry(line, text.search(/\S|$/));
    const isOwn = generatedLine === line && !/^(\.wardian|<stdin>)/.test(originalSource);
    return isOwn ? `${originalSource}:${originalLine + 1}` : "";
  });
}

try {
  if (existsSync("tsconfig.json")) checkTypes();
  const options = { witPath: join(sdk, "../../wit/wardian.wit"), jsSource: await bundle(), sync: true };
  writeFileSync(output, (await require("componentize-qjs").componentize(options)).component);
} catch (error) {
  // esbuild has told of its own errors.
  if (!error.errors) console.error(error.message);
  process.exitCode = 1;
}
