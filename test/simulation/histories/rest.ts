import type { Report } from '../../../lib/model/report.js';
import { lagMs } from '../../../lib/model/time.js';
import { ownerOf } from '../oracle/claims.js';
import { foreignObjectsAreServed } from '../oracle/compat.js';
import { nothingExposed } from '../oracle/exposure.js';
import { refusalsHaveCause, withRefusals } from '../oracle/limits.js';
import { lossesAreTold } from '../oracle/losses.js';
import type { Oracle } from '../oracle/oracle.js';
import { noteSeenByAll } from '../oracle/readiness.js';
import {
  addressesAreClaimed,
  claimsAreSettled,
  claimsHaveTheirAddresses,
  nothingLeaked,
  statusesNameHolders,
  statusesShowWhatExists,
  targetsAreServed,
} from '../oracle/rest.js';
import { marksMatchHolders } from '../oracle/rest-marks.js';
import { routesCarryTraffic } from '../oracle/routes.js';
import { couldMistakeHolder, historiesAreTrue } from '../oracle/status-history.js';
import { publicIpsAreBack, readyClaimsCarryTraffic } from '../oracle/traffic.js';
import { isLease } from '../trace.js';
import type { World } from '../world.js';
import type { Cast } from './cast.js';
import type { Counts } from './counts.js';
import { type History, isWithinBounds } from './history.js';
import type { Weather } from './weather.js';

/** The longest is that of a node that starts, unless there is a rebalance recommendation, which counts for an hour. */
const graceMs = { usual: 11 * 60_000, rebalance: 65 * 60_000 };
const sweepsToConverge = 3;

export class Rest {
  private readonly world: World;

  constructor(
    private readonly cast: Cast,
    private readonly history: History,
    private readonly oracle: Oracle,
    private readonly weather: Weather,
    private readonly counts: Counts,
  ) {
    this.world = cast.world;
  }

  /** The first sweep starts the grace periods of what no event told of. */
  async reach(): Promise<void> {
    const { world, oracle, counts, history } = this;
    const { instances } = world.ec2.tables;
    await world.advance(history.timing.lagMs);
    this.weather.clear();
    world.ec2.quota = 100;
    for (const address of world.ec2.addresses()) {
      const { allocationId, association } = address;
      const isStolen = ownerOf(address) && this.cast.foreignInterfaces.includes(association?.interfaceId ?? '');
      world.ec2.changeAddress(allocationId, { lock: undefined, ...(isStolen && { association: undefined }) });
    }
    for (const id of instances.current.keys()) instances.update(id, { autoMode: false });
    oracle.past.look();
    world.note('the faults have stopped');
    await world.run();
    noteSeenByAll(oracle.past.look());
    await world.advance(graceMs.usual);
    if (history.steps.some(({ change }) => change.does === 'rebalance')) {
      // What a claim watches for a quarter of an hour needs a sweep in that time.
      await world.run();
      await world.advance(graceMs.rebalance - graceMs.usual);
    }
    world.note('the grace periods are over');
    await this.returnTakenAddresses();
    for (let sweeps = 0; ; sweeps++) {
      const first = world.requests.length;
      const report = await world.run();
      const write = world.requests.slice(first).find((request) => request.isWrite && !isLease(request));
      if (!write) {
        counts.add(`sweeps that wrote after the grace periods: ${sweeps}`);
        return this.inspect(report);
      }
      // A public IP that EC2 refuses is asked for ever less often, for each node by itself.
      const isRetrying = world.requests.slice(first).some(({ input }) => input?.AssociatePublicIpAddress);
      if (sweeps >= (isRetrying ? 3 : 1) * sweepsToConverge)
        return oracle.check('comes to rest', `${write.operation} ${write.subject}`);
      await world.advance(300_000);
    }
  }

  /** Each sweep asks for an address that another account has, so that is a fault until it gives the address back. */
  private async returnTakenAddresses(): Promise<void> {
    const { world, oracle, cast } = this;
    if (cast.takenByOtherAccount.length === 0) return;
    await world.run();
    oracle.check('losses are told', lossesAreTold(withRefusals(oracle.past.look()), oracle.past).next().value);
    for (const { publicIp, borderGroup } of cast.takenByOtherAccount) world.ec2.recoverable.set(publicIp, borderGroup);
    await world.advance(300_000);
  }

  private inspect(report: Report): void {
    const { oracle } = this;
    const { past } = oracle;
    const frame = withRefusals(past.look());
    for (const { isRefused } of frame.claims) if (isRefused) this.counts.add('claims refused for their number');
    if (report.outcome !== 'completed') oracle.check('comes to rest', `it ends as ${report.outcome}`);
    const { foreignInterfaces, vanishedAt } = this.cast;
    const { timing, steps } = this.history;
    const lagsLong = timing.lagMs >= lagMs;
    const hasStalledLong = timing.stallMs >= lagMs && this.weather.stalled.size > 0;
    const hasLetGo =
      steps.some(({ change }) => change.on === 'claim' && change.does === 'delete') ||
      [...past.published.values()].some((claims) => claims.size > 1);
    const hasVanished = vanishedAt !== undefined;
    const mayHaveForgotten = hasVanished || hasStalledLong || (lagsLong && (hasLetGo || past.hasDetachedNothing()));
    const isHistoryKnowable =
      isWithinBounds(this.history) &&
      !hasVanished &&
      !couldMistakeHolder(past, { ...timing, unevenLag: this.history.unevenLag }, this.cast);
    const checks = {
      'refusals have a cause': refusalsHaveCause(frame, this.world.settings.maxClaimsPerNamespace),
      'claims are settled': claimsAreSettled(frame, past, hasVanished),
      'statuses show what exists': statusesShowWhatExists(frame),
      'statuses name the holders': statusesNameHolders(frame),
      'targets are served': targetsAreServed(frame, past, foreignInterfaces, mayHaveForgotten),
      'claims have their addresses': claimsHaveTheirAddresses(frame, past, hasVanished),
      'addresses have their claims': addressesAreClaimed(frame),
      'nothing is exposed': nothingExposed(frame, past),
      'losses are told': lossesAreTold(frame, past),
      'ready means traffic': readyClaimsCarryTraffic(frame),
      'public IPs come back':
        isWithinBounds(this.history) && !mayHaveForgotten && !this.cast.interferedAt
          ? publicIpsAreBack(frame, past)
          : [],
      'routes carry traffic': routesCarryTraffic(
        frame,
        past,
        !mayHaveForgotten && !lagsLong && !this.cast.interferedAt,
      ),
      'nothing leaks': nothingLeaked(frame, report, past),
      'marks match holders': marksMatchHolders(frame, past),
      'histories are true': isHistoryKnowable ? historiesAreTrue(frame, past) : [],
      'foreign objects are served': foreignObjectsAreServed(frame, past),
    };
    for (const [invariant, [wrong]] of Object.entries(checks)) oracle.check(invariant, wrong);
  }
}
