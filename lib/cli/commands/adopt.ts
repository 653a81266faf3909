import { isDeepStrictEqual } from 'node:util';
import { Command, Option } from 'commander';
import { InputError } from '../../model/input.js';
import type { Ports } from '../../model/ports.js';
import type { RouteTable } from '../../model/routes.js';
import { type Tags, tagProblem } from '../../model/tags.js';
import { findAddresses, parseAddressNames, splitNames } from '../addresses/address-names.js';
import { lossesOf } from '../addresses/adopt-claims.js';
import { logmeinRequests } from '../addresses/adopt-logmein.js';
import { adoptionWarnings } from '../addresses/adopt-warnings.js';
import { type AdoptionRequest, adoptionRefusal, planAdoption } from '../addresses/adoption.js';
import { failIfAnyFailed } from '../addresses/batch.js';
import { carryOut, changes, formatRows, plannedRows, type Rows } from '../addresses/retag.js';
import { findTables, isTableId, planTables, tableLosses } from '../addresses/table-adoption.js';
import { type Adoptions, belongingsOf, strandedByTakeover } from '../addresses/takeover.js';
import { openSession, portsOf, type Session } from '../cluster/session.js';
import { type GlobalOptions, namespaceOption } from '../options.js';
import { Exit, refuseIfAny } from '../output/exit.js';
import { count, examples, json, printable } from '../output/format.js';
import { tableWidth } from '../output/table.js';
import { confirm, type Terminal } from '../output/terminal.js';

interface Options extends GlobalOptions {
  namespace?: string;
  tag?: Tags;
  takeover?: boolean;
  force?: boolean;
  fromCluster?: string;
  logmein?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

async function planAll(names: string[], options: Options, session: Session, ports: Ports): Promise<Adoptions> {
  const { settings, aws } = session;
  const { namespace, takeover, tag: tags } = options;
  const plan = (requests: AdoptionRequest[], tables: RouteTable[], refusals?: string[]): Adoptions => {
    refuseIfAny(refusals ?? requests.flatMap((request) => adoptionRefusal(request, settings) ?? []));
    return {
      addresses: requests.map((request) => planAdoption(request, settings)),
      tables: planTables(tables, { namespace, takeover, tags }, ports.vpcId, settings),
    };
  };
  if (options.fromCluster) {
    const { requests, tables } = await belongingsOf(options.fromCluster, session, ports);
    return plan(requests, tables);
  }
  const all = await ports.ec2.addresses();
  const addresses = findAddresses(
    names.filter((name) => !isTableId(name)),
    all,
    aws.region,
  );
  if (options.logmein) {
    const { requests, refusals } = await logmeinRequests(ports, settings, all, { namespace, addresses });
    return plan(requests, [], refusals);
  }
  const tables = await findTables(names.filter(isTableId), ports, aws.region);
  return plan(
    addresses.map((address) => ({ address, namespace, takeover, tags })),
    tables,
  );
}

function addTag(text: string, earlier: Tags = {}): Tags {
  const [, key, value] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined)
    throw new InputError(`--tag takes KEY=VALUE, and "${text}" has no "=".`);
  const tags = { ...earlier, [key]: value };
  const problem = tagProblem(tags);
  if (problem) throw new InputError(`Invalid --tag: ${problem}.`);
  return tags;
}

async function checkLiveClaims(pending: Adoptions, options: Options, session: Session, ports: Ports): Promise<void> {
  const losses = [
    ...(await lossesOf(pending.addresses, session, ports)),
    ...(await tableLosses(pending.tables, ports, session.settings)),
  ];
  const advice = options.logmein ? 'Take it out of that claim first.' : 'If you mean that, add --takeover.';
  if (!options.takeover) refuseIfAny(losses.map((loss) => `${loss} ${advice}`));
  for (const loss of losses) session.terminal.tell(`warning: ${loss}`);
}

async function checkTakers(pending: Adoptions, { force }: Options, session: Session, ports: Ports): Promise<void> {
  const stranded = await strandedByTakeover(pending, ports, session.settings);
  const advice = 'Give it a claim and a healthy target here first, or add --force.';
  if (!force) refuseIfAny(stranded.map((text) => `${text} ${advice}`));
  for (const text of stranded) session.terminal.tell(`warning: ${printable(text)}`);
}

function parseNames(args: string[], { logmein, fromCluster, force, takeover }: Options): string[] {
  const given = splitNames(args);
  const tables = given.filter(isTableId);
  const names = [...parseAddressNames(given.filter((name) => !isTableId(name))), ...tables];
  if (fromCluster === '' || (fromCluster && names.length > 0))
    throw new InputError("--from-cluster takes a cluster's name, and no address or route table.");
  if (names.length === 0 && !logmein && !fromCluster)
    throw new InputError("Give allocation ids or public IPs, route tables' ids, --from-cluster or --logmein.");
  if (logmein && tables.length > 0) throw new InputError('--logmein takes no route table.');
  if (force && !takeover) throw new InputError('--force goes with --takeover or --from-cluster.');
  return names;
}

async function adopt(names: string[], options: Options, terminal: Terminal): Promise<Rows> {
  const session = await openSession(options, terminal);
  const ports = await portsOf(session);
  const adoptions = await planAll(names, options, session, ports);
  const planned = plannedRows(adoptions);
  const pending = { addresses: adoptions.addresses.filter(changes), tables: adoptions.tables.filter(changes) };
  await checkLiveClaims(pending, options, session, ports);
  await checkTakers(pending, options, session, ports);
  for (const warning of await adoptionWarnings(pending, session)) terminal.tell(`warning: ${warning}`);
  if (options.dryRun || pending.addresses.length + pending.tables.length === 0) return planned;
  if (options.logmein && !options.yes) {
    terminal.tell(
      `${formatRows(planned, tableWidth(options, terminal))}\n\nWhoever can edit an EIP object can make it name any address.`,
    );
    await confirm(terminal, `Hand ${count(pending.addresses.length, 'address', 'addresses')} to these objects?`);
    const fresh = await planAll(names, options, session, ports);
    if (!isDeepStrictEqual(fresh, adoptions))
      throw new Exit('refused', 'Nothing was changed: the list is out of date.');
  }
  return carryOut(adoptions, session, ports);
}

export function adoptCommand(terminal: Terminal): Command {
  return new Command('adopt')
    .summary('let this cluster use existing addresses and route tables')
    .description(
      'Tag existing Elastic IPs and route tables so that claims of this cluster may use them, and start a pass.',
    )
    .argument('[names...]', "allocation ids, public IPs or route tables' ids")
    .addOption(namespaceOption('the namespace that may use them (default: the one they have, else privileged ones)'))
    .option('--tag <key=value>', "also set this tag, such as a pool's; may be repeated", addTag)
    .option(
      '--takeover',
      'take them from another cluster, namespace or claim, and let a claim move them from where they are',
    )
    .option('--force', 'take them from another cluster even if no claim here has a healthy target for them')
    .addOption(
      new Option('--from-cluster <name>', 'take over every address and route table of that cluster')
        .conflicts(['namespace', 'tag', 'logmein'])
        .implies({ takeover: true }),
    )
    .addOption(
      new Option('--logmein', 'adopt what the EIP objects of k8s-aws-operator name').conflicts(['takeover', 'tag']),
    )
    .option('--dry-run', 'show the tags, and write none')
    .option('-y, --yes', 'do not ask for confirmation')
    .addHelpText(
      'after',
      examples(
        'eipctl adopt 203.0.113.7 eipalloc-0abc --namespace payments',
        'eipctl adopt 203.0.113.7 203.0.113.8 --tag pool=egress',
        'eipctl adopt rtb-0abc --tag egress=payments',
        'eipctl adopt --from-cluster blue --context green',
        'eipctl adopt --logmein --dry-run',
      ),
    )
    .action(async (args: string[], _, command: Command) => {
      const options = command.optsWithGlobals<Options>();
      const rows = await adopt(parseNames(args, options), options, terminal);
      terminal.print(options.output === 'json' ? json(rows) : formatRows(rows, tableWidth(options, terminal)));
      failIfAnyFailed(rows.routeTables, ['route table']);
      failIfAnyFailed(rows.addresses);
    });
}
