import { writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

// CommonJS, as aws-cdk-lib is: both kinds of CDK app can load that.
await build({
  entryPoints: ['infra/index.ts'],
  outfile: 'dist/index.js',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  external: ['aws-cdk-lib', 'constructs'],
  define: { 'import.meta.dirname': '__dirname' },
});
await writeFile('dist/package.json', '{ "type": "commonjs" }\n');
