import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import type { KubeObject } from '../model/kube.js';
import { applyServerSide } from './gitops.js';
import { annotated, forwarderName, kinds, manifest } from './objects.js';

const bundleFile = 'index.mjs.gz';

export const bundleFolder = '/forwarder';

/**
 * Runs the gzipped module that its argument names, from memory: a scratch volume would make drains ask for consent.
 * The module gets the file's URL as its own, which its `createRequire` needs, and as its name in stack traces.
 */
const loader = [
  'const url = require("node:url").pathToFileURL(process.argv[1]);',
  'const code = require("node:zlib").gunzipSync(require("node:fs").readFileSync(url));',
  'const source = "import.meta.url=" + JSON.stringify(url) + ";" + code + "\\n//# sourceURL=" + url;',
  'import("data:text/javascript;base64," + Buffer.from(source).toString("base64"))',
  '.catch((error) => { console.error(error); process.exit(1); });',
].join(' ');

/** Given room, V8 lets the garbage of a long list pile up, to more than twice the memory that the forwarder needs. */
const heapLimits = ['--max-old-space-size=256', '--max-semi-space-size=4'];

export const bundleCommand = ['node', ...heapLimits, '--eval', loader, `${bundleFolder}/${bundleFile}`];

/** Named after its content, so that new code is a new ConfigMap, and thereby a rollout. */
export function bundleConfigMap(namespace: string, bundle: Buffer): KubeObject {
  const gzipped = gzipSync(bundle, { level: 9 });
  const name = `${forwarderName}-${createHash('sha256').update(gzipped).digest('hex').slice(0, 12)}`;
  const fields = { immutable: true, binaryData: { [bundleFile]: gzipped.toString('base64') } };
  return annotated(manifest(kinds.configMap, { name, namespace }, fields), applyServerSide);
}
