/** What a user's shell needs to reach the sandbox. */
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseDocument } from 'yaml';
import { bundlePath, type Sandbox } from '../sandbox/index.js';

export function quote(word: string): string {
  return /^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** So that `kubectl get eipc` needs no `-n`. */
async function writeKubeconfig({ kubeconfig, folder, settings }: Sandbox): Promise<string> {
  const document = parseDocument(await readFile(kubeconfig, 'utf8'));
  document.setIn(['contexts', 0, 'context', 'namespace'], settings.namespace);
  const file = join(folder, 'shell.kubeconfig');
  await writeFile(file, document.toString());
  return file;
}

async function writePrograms(sandbox: Sandbox, commandUrl: string): Promise<string> {
  const programs = {
    kubectl: [sandbox.kubectl],
    eipctl: [process.execPath, bundlePath('eipctl')],
    sandbox: [process.execPath, fileURLToPath(new URL('client.mjs', import.meta.url)), commandUrl],
  };
  const bin = join(sandbox.folder, 'bin');
  await mkdir(bin);
  for (const [name, words] of Object.entries(programs)) {
    await writeFile(join(bin, name), `#!/bin/sh\nexec ${words.map(quote).join(' ')} "$@"\n`, { mode: 0o755 });
  }
  return bin;
}

/** The path of a file that, sourced, leads kubectl, eipctl and AWS tools to the sandbox and away from all else. */
export async function writeEnvFile(sandbox: Sandbox, commandUrl: string): Promise<string> {
  const variables = {
    ...Object.fromEntries(Object.entries(sandbox.env()).filter(([name]) => name.startsWith('AWS_'))),
    KUBECONFIG: await writeKubeconfig(sandbox),
    KUBECACHEDIR: join(sandbox.folder, 'kubectl-cache'),
  };
  const lines = [
    `unset AWS_PROFILE $(env | sed -n 's/^\\(AWS_[A-Z0-9_]*\\)=.*/\\1/p')`,
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}`),
    `export PATH=${quote(await writePrograms(sandbox, commandUrl))}:"$PATH"`,
  ];
  const file = join(sandbox.folder, 'env');
  await writeFile(file, `${lines.join('\n')}\n`);
  return file;
}
