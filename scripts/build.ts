import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { type BuildOptions, build, type Plugin } from 'esbuild';

/**
 * The SDK names the keys of its schemas by constants. esbuild takes a computed key for a side effect, and so would keep
 * the schema of every operation, which is a third of the bundle and of its time to load.
 */
const literalSchemaKeys: Plugin = {
  name: 'literal-schema-keys',
  setup: ({ onLoad }) =>
    onLoad({ filter: /client-[a-z0-9-]+.dist-es.schemas.schemas_\d+\.js$/ }, async ({ path }) => {
      const code = await readFile(path, 'utf8');
      const constants = new Map(
        [...code.matchAll(/^const (_\w+) = ("\w+");$/gm)].map(([, name, text]) => [name, text]),
      );
      return { contents: code.replace(/\[(_\w+)\](?=:)/g, (key, name) => constants.get(name) ?? key) };
    }),
};

const bundleOptions: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  minify: true,
  // The ES module builds shake down to a fraction of the CommonJS ones, which shortens a cold start.
  mainFields: ['module', 'main'],
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  plugins: [literalSchemaKeys],
  write: false,
};

async function compile(name: string, define: Record<string, string> = {}): Promise<string> {
  const { outputFiles = [] } = await build({ ...bundleOptions, entryPoints: [`functions/${name}/index.ts`], define });
  return outputFiles[0]?.text ?? '';
}

async function write(name: string, code: string): Promise<void> {
  const folder = `dist/functions/${name}`;
  await mkdir(folder, { recursive: true });
  // By rename, so that a sandbox that is running never loads half a bundle.
  const draft = `dist/${name}.${process.pid}.tmp`;
  await writeFile(draft, code, { mode: 0o755 });
  await rename(draft, `${folder}/index.mjs`);
}

/** These put the forwarder's code in a ConfigMap, so they carry it as text. */
const forwarderCarriers = ['install', 'eipctl'];

let forwarder: Promise<string> | undefined;

async function codeOf(name: string): Promise<string> {
  if (name !== 'forwarder' && !forwarderCarriers.includes(name)) return compile(name);
  forwarder ??= compile('forwarder');
  return name === 'forwarder' ? forwarder : compile(name, { FORWARDER_BUNDLE: JSON.stringify(await forwarder) });
}

const requested = process.argv.slice(2);
const names = requested.length > 0 ? requested : await readdir('functions');
await Promise.all(names.map(async (name) => write(name, await codeOf(name))));
