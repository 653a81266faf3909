/** `npm run lint` holds the source to its layers. This shows that each rule can fail, and keeps the planner pure. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cruise } from 'dependency-cruiser';
import { expect, onTestFinished, test } from 'vitest';
import config from '../.dependency-cruiser.js';
import { scratchFolder } from '../tools/sandbox/processes.js';

const imported = [
  ...['lib/sources/source.ts', 'lib/aws/quota.ts', 'lib/model/clock.ts', 'lib/model/ec2.ts', 'lib/pass/extra/extra.ts'],
  ...['lib/plan/journal/inner.ts', 'lib/plan/status/status.ts', 'lib/forwarder/probes/probes.ts', 'test/helper.ts'],
];

const wrongImports = [
  ['wrong-layer', 'lib/model/new.ts', "import type { Source } from '../sources/source.js';"],
  ['wrong-layer', 'lib/pass/new.ts', "await import('../aws/quota.js');"],
  ['wrong-layer', 'tools/new.ts', "import '../test/helper.js';"],
  ['unlisted-folder', 'lib/extra/new.ts', "import '../model/clock.js';"],
  ['unlisted-stage', 'lib/pass/new.ts', "import './extra/extra.js';"],
  ['later-stage', 'lib/plan/targets/new.ts', "import '../status/status.js';"],
  ['later-stage', 'lib/forwarder/watch/new.ts', "import '../probes/probes.js';"],
  ['not-the-entry-file', 'lib/pass/new.ts', "export * from '../plan/journal/inner.js';"],
  ['planner-imports-no-package', 'lib/plan/new.ts', "import { randomUUID } from 'node:crypto';"],
  ['planner-is-given-the-time', 'lib/plan/new.ts', "import { systemClock } from '../model/clock.js';"],
  ['queue-knows-no-addresses', 'lib/queue/new.ts', "import type { Address } from '../model/ec2.js';"],
  ['sdk-outside-adapter', 'lib/doctor/new.ts', "import type { Route } from '@aws-sdk/client-ec2';"],
  ['sdk-outside-adapter', 'lib/forwarder/new.ts', "import '@smithy/signature-v4';"],
  ['cdk-outside-infra', 'lib/cli/new.ts', "import 'aws-cdk-lib/aws-iam';"],
  ['tools-run-without-vitest', 'tools/new.ts', "import { expect } from 'vitest';"],
  ['unresolved', 'lib/model/new.ts', "import './missing.js';"],
  ['cycle', 'lib/model/new.ts', "import type { Address } from './ec2.js';"],
];

test.each(wrongImports)('%s refuses %s with %j', async (rule, file, source) => {
  const { path: baseDir, remove } = await scratchFolder();
  onTestFinished(remove);
  const files = {
    ...Object.fromEntries(imported.map((name) => [name, ''])),
    ...(rule === 'cycle' && { 'lib/model/ec2.ts': "export type { Place } from './new.js';" }),
    [file]: source,
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(baseDir, name)), { recursive: true });
    writeFileSync(join(baseDir, name), text);
  }

  const ruleSet = { forbidden: config.forbidden };
  const { output } = await cruise(
    [file],
    { ...config.options, baseDir, validate: true, ruleSet },
    { bustTheCache: true },
  );

  expect(output.summary.violations.map((violation) => violation.rule.name)).toEqual([rule]);
});

test('every rule has such a case', () => {
  expect(new Set(wrongImports.map(([rule]) => rule))).toEqual(new Set(config.forbidden.map(({ name }) => name)));
});

function impurities(source: string): string[] {
  const code = source.replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '');
  return code.match(/\b(Date\.now|new Date\(\)|Math\.random|(process|console)\.\w+|setTimeout|async (?=[(\w]))/g) ?? [];
}

test('the planner reads no clock, and has no effects', () => {
  const files = readdirSync('lib/plan', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const uses = (name) => impurities(readFileSync(join('lib/plan', name), 'utf8')).map((each) => `${name} uses ${each}`);

  expect(files).toContain('plan.ts');
  expect(files.flatMap(uses)).toEqual([]);
  expect(impurities('const now = Date.now(); // not Math.random')).toEqual(['Date.now']);
});
