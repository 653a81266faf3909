/** The layers of docs/architecture.md, which `npm run lint` holds against every import, type imports included. */

const adapters = ['lib/aws', 'lib/kube'];

/** What each folder may import of the project, besides itself and `lib/model`. */
const mayImport = {
  'lib/model': [],
  'lib/queue': [],
  'lib/plan': [],
  'lib/sources': [],
  'lib/aws': ['lib/queue'],
  'lib/kube': ['lib/queue'],
  'lib/manifests': ['lib/sources'],
  'lib/pass': ['lib/plan', 'lib/queue', 'lib/sources'],
  'lib/forwarder': ['lib/kube', 'lib/queue', 'lib/sources'],
  'lib/install': [...adapters, 'lib/manifests'],
  'lib/lambda': [...adapters, 'lib/pass', 'lib/sources'],
  'lib/import': ['lib/sources'],
  'lib/doctor': [...adapters, 'lib/import', 'lib/manifests', 'lib/pass', 'lib/plan', 'lib/sources'],
  'lib/cli': [...adapters, 'lib/doctor', 'lib/import', 'lib/manifests', 'lib/pass', 'lib/sources'],
  infra: ['lib/manifests', 'lib/sources'],
  functions: [...adapters, 'lib/cli', 'lib/forwarder', 'lib/install', 'lib/lambda', 'lib/manifests', 'lib/sources'],
  tools: ['lib'],
};

/** A stage may import only those before it. */
const stages = {
  'lib/plan': ['targets', 'journal', 'ownership', 'placement', 'pause', 'routes', 'marks', 'actions', 'status'],
  'lib/pass': ['lease', 'observe', 'apply', 'controller', 'trigger'],
  'lib/forwarder': ['metrics', 'watch', 'send', 'changes', 'probes'],
  'lib/cli': ['output', 'cluster', 'addresses', 'undelete', 'commands'],
};

/** From outside, a stage of the planner is reached only through the file that has its name. */
const withEntryFiles = ['lib/plan'];

const project = '^(lib|infra|functions|tools|scripts|test)/';
const within = (...folders) => `^(${folders.join('|')})/`;
const packages = (names) => `(^|node_modules/)(${names})`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

function stageRules([folder, names]) {
  const paths = names.map((name) => `${folder}/${name}`);
  const order = paths
    .slice(0, -1)
    .map((path, index) => forbid('later-stage', { path: within(path) }, { path: within(...paths.slice(index + 1)) }));
  const entryFiles = paths.map((path, index) =>
    forbid(
      'not-the-entry-file',
      { pathNot: within(path, 'tools') },
      { path: within(path), pathNot: `^${path}/${names[index]}\\.ts$` },
    ),
  );
  return [
    forbid('unlisted-stage', {}, { path: `^${folder}/[^/]+/`, pathNot: within(...paths) }),
    ...order,
    ...(withEntryFiles.includes(folder) ? entryFiles : []),
  ];
}

export default {
  forbidden: [
    forbid('cycle', {}, { circular: true }),
    forbid('unresolved', {}, { couldNotResolve: true, path: '^\\.' }),
    forbid('unlisted-folder', { path: '^lib/', pathNot: within(...Object.keys(mayImport)) }, {}),
    ...Object.entries(mayImport).map(([folder, others]) =>
      forbid(
        'wrong-layer',
        { path: within(folder) },
        { path: project, pathNot: within(folder, 'lib/model', ...others) },
      ),
    ),
    ...Object.entries(stages).flatMap(stageRules),
    forbid('planner-imports-no-package', { path: within('lib/plan') }, { pathNot: project }),
    forbid('planner-is-given-the-time', { path: within('lib/plan') }, { path: '^lib/model/clock\\.ts$' }),
    forbid(
      'queue-knows-no-addresses',
      { path: within('lib/queue') },
      { path: '^lib/model/(?!(backoff|clock|ports)\\.ts$)' },
    ),
    forbid(
      'sdk-outside-adapter',
      { pathNot: within('lib/aws', 'tools') },
      { path: packages('@aws-sdk/|@smithy/|@aws-crypto/') },
    ),
    forbid('cdk-outside-infra', { pathNot: within('infra') }, { path: packages('aws-cdk-lib|constructs') }),
    forbid('tools-run-without-vitest', { path: within('tools') }, { path: packages('@?vitest') }),
  ],
  options: { parser: 'swc', doNotFollow: { path: 'node_modules' }, preserveSymlinks: true },
};
