import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type BuildOptions, build } from 'esbuild';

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
  write: false,
};

async function bundle(name: string): Promise<void> {
  const outfile = `dist/functions/${name}/index.mjs`;
  const { outputFiles = [] } = await build({ ...bundleOptions, entryPoints: [`functions/${name}/index.ts`], outfile });
  await mkdir(dirname(outfile), { recursive: true });
  // By rename, so that a sandbox that is running never loads half a bundle.
  const draft = `dist/${name}.${process.pid}.tmp`;
  await writeFile(draft, outputFiles[0]?.contents ?? '', { mode: 0o755 });
  await rename(draft, outfile);
}

const requested = process.argv.slice(2);
await Promise.all((requested.length > 0 ? requested : await readdir('functions')).map(bundle));
