import { execFile } from 'node:child_process';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { projectRoot } from '../../sandbox/binaries.js';
import { bundlePath } from '../../sandbox/index.js';
import { scratchFolder } from '../../sandbox/processes.js';
import { itemAt } from '../../support/lists.js';
import { median, type Scenario } from '../figures.js';
import { repeat } from '../rig.js';

const run = promisify(execFile);

/** A module that keeps alive just what `reconcile` takes from its dependencies as it loads, and has no code of ours. */
async function dependenciesAlone(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [join(projectRoot, 'functions/reconcile/index.ts')],
    bundle: true,
    format: 'esm',
    packages: 'external',
    write: false,
  });
  const code = itemAt(outputFiles, 0).text;
  const imports = [...code.matchAll(/^import ([^;]+) from "[^"]+";/gm)];
  const used = imports.flatMap(([, bindings = '']) => {
    const names = bindings.match(/\w+(?=\s*(,|}|$))/g) ?? [];
    // Keeping a whole namespace would keep what the real bundle shakes off.
    return bindings.startsWith('*') ? (code.match(new RegExp(`\\b${names[0]}(\\.\\w+)+`, 'g')) ?? []) : names;
  });
  return `${imports.map(([statement]) => statement).join('\n')}\nexport const kept = [${[...new Set(used)]}];`;
}

/** With the product's own build script, so that the two bundles differ in nothing else. */
async function buildFloor(folder: string): Promise<string> {
  await mkdir(join(folder, 'functions/floor'), { recursive: true });
  await writeFile(join(folder, 'functions/floor/index.ts'), await dependenciesAlone());
  await symlink(join(projectRoot, 'node_modules'), join(folder, 'node_modules'));
  await run(process.execPath, ['--import', 'tsx', join(projectRoot, 'scripts/build.ts')], { cwd: folder });
  return join(folder, 'dist/functions/floor/index.mjs');
}

async function importMs(bundle: string): Promise<number> {
  const script =
    'const start = performance.now(); await import(process.argv[1]); console.log(performance.now() - start)';
  const { stdout } = await run(process.execPath, ['--input-type=module', '--eval', script, bundle]);
  return Number.parseFloat(stdout);
}

export const coldImport: Scenario = {
  description: 'importing reconcile in a new process, against a bundle of its dependencies alone',
  async run({ rounds }) {
    const { path, remove } = await scratchFolder();
    try {
      const floorBundle = await buildFloor(path);
      const pairs = await repeat(rounds(61), async () => ({
        ours: await importMs(bundlePath('reconcile')),
        floor: await importMs(floorBundle),
      }));
      // A shared machine's speed drifts by more than the difference, so each import is set against the one next to it.
      const floor = median(pairs.map((pair) => pair.floor));
      const value = floor * median(pairs.map((pair) => pair.ours / pair.floor));
      return [{ work: 'Cold import of reconcile, median', value, unit: 'ms', floor, target: 1.2 }];
    } finally {
      await remove();
    }
  },
};
