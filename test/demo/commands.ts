/** The `sandbox` command: what EC2, a kubelet and a scheduler would do, which the sandbox lacks. */
import { Command, CommanderError, Option } from 'commander';
import { region } from '../emulator/ec2/model.js';
import type { Sandbox } from '../sandbox/index.js';
import { spotWarning } from '../support/events.js';
import { addressLine } from './reports.js';

type Print = (text: string) => void;

const zones = ['a', 'b', 'c'].map((letter) => region + letter);

function parseLabel(text: string): [string, string] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (!key) throw new Error(`"${text}" is not KEY=VALUE`);
  return [key, value];
}

function labelled(words: string[]): { labels?: Record<string, string> } {
  return words.length > 0 ? { labels: Object.fromEntries(words.map(parseLabel)) } : {};
}

function addNodeCommands(program: Command, sandbox: Sandbox, print: Print): void {
  program
    .command('add-node')
    .description('launch an instance, and register it as a ready node')
    .argument('<name>')
    .argument('[labels...]', 'KEY=VALUE')
    .addOption(new Option('--zone <zone>').choices(zones).default(zones[0]))
    .action(async (name, labels, { zone }) => {
      print(`Node ${name} runs on ${(await sandbox.addNode(name, { ...labelled(labels), zone })).instanceId}`);
    });
  program
    .command('kill-node')
    .description("terminate a node's instance, deliver the event, and remove the node and its pods")
    .argument('<name>')
    .action(async (name) => {
      await sandbox.readNode(name);
      await sandbox.reconcile.invoke(sandbox.terminate(name));
      await sandbox.deleteNode(name);
      for (const { metadata, spec } of await sandbox.kube.list('Pod')) {
        if (spec.nodeName === name) await sandbox.deletePod(metadata.name, metadata.namespace);
      }
      print(`Node ${name} is gone`);
    });
  program
    .command('warn-node')
    .description("deliver a spot interruption warning for a node's instance")
    .argument('<name>')
    .action(async (name) => {
      await sandbox.reconcile.invoke(spotWarning(sandbox.node(name).instanceId));
      print(`Node ${name} has been warned`);
    });
}

function addPodCommand(program: Command, sandbox: Sandbox, print: Print): void {
  program
    .command('run-pod')
    .description('run a ready pod on a node, in place of any pod of that name')
    .argument('<name>')
    .argument('<node>')
    .argument('[labels...]', 'KEY=VALUE')
    .option('-n, --namespace <name>', 'created if it is missing', sandbox.settings.namespace)
    .action(async (name, node, labels, { namespace }) => {
      await sandbox.readNode(node);
      const { ip } = await sandbox.recreatePod(name, { node, namespace, ...labelled(labels) });
      print(`Pod ${namespace}/${name} runs on ${node}, with the IP ${ip}`);
    });
}

function addAddressCommands(program: Command, sandbox: Sandbox, print: Print): void {
  program
    .command('add-address')
    .description('allocate an Elastic IP by hand; it has no tags until `eipctl adopt`')
    .action(() => print(addressLine(sandbox, sandbox.ec2.addAddress().allocationId)));
  program
    .command('addresses')
    .description('show where EC2 has each Elastic IP')
    .action(() => {
      for (const { allocationId } of sandbox.ec2.addresses()) print(addressLine(sandbox, allocationId));
    });
}

export async function runCommand(sandbox: Sandbox, args: string[]): Promise<{ output: string; exitCode: number }> {
  let output = '';
  const write = (text: string) => {
    output += text;
  };
  const program = new Command('sandbox').exitOverride().configureOutput({ writeOut: write, writeErr: write });
  for (const add of [addNodeCommands, addPodCommand, addAddressCommands]) {
    add(program, sandbox, (text) => write(`${text}\n`));
  }
  try {
    await program.parseAsync(args, { from: 'user' });
    return { output, exitCode: 0 };
  } catch (error) {
    if (error instanceof CommanderError) return { output, exitCode: error.exitCode };
    return { output: `${output}error: ${(error as Error).message}\n`, exitCode: 1 };
  }
}
