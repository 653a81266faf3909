import { type KubeObject, type ObjectRef, resources } from '../../../lib/model/kube.js';
import type { Address } from '../../../tools/emulator/ec2/model.js';
import { localBorderGroup, localZone } from '../../../tools/emulator/ec2/model.js';
import type { RoutedSubnet } from '../../../tools/emulator/ec2/network.js';
import type { PodOptions } from '../../../tools/sandbox/objects.js';
import { materialize } from '../foreign.js';
import type { World } from '../world.js';
import { ControlPlane } from './control-plane.js';
import { applyForeignClaim, claimResources, type NamedShape } from './foreign-claims.js';
import { type ClaimShape, choose, type NodeShape, type PodShape, podNames } from './history.js';
import { routesOf } from './routes.js';
import { privileged, tenants } from './shapes.js';
import { Silences } from './silences.js';

export const startupTaint = 'example.com/no-eip';
export const networkTaint = 'node.cilium.io/agent-not-ready';
const claimNames = ['c0', 'c1', 'c2'];

interface UsedIp {
  ip: string;
  interfaceId: string;
  options: PodOptions;
}

export function refOf({ kind, name, namespace }: NamedShape): ObjectRef {
  return { resource: claimResources[kind], name, namespace };
}

function failoverOf(shape: ClaimShape): object {
  const { target, source, onLeaving, unreachableSeconds, nodeUnreadySeconds, preferredZone } = shape;
  if (target !== 'nodes' && target !== 'pods') return { onLeaving };
  const preferNodes = { matchLabels: { 'topology.kubernetes.io/zone': preferredZone } };
  // An address that is kept for one name cannot fail back, so the API server refuses both together.
  const failBackAfterSeconds = source === 'perTarget' ? undefined : shape.failBackAfterSeconds;
  return {
    onLeaving,
    unreachableSeconds,
    nodeUnreadySeconds,
    ...(preferredZone && { preferNodes, failBackAfterSeconds }),
  };
}

function keyOf({ kind, namespace, name }: NamedShape): string {
  return `${kind}/${namespace}/${name}`;
}

/** The things that a history is about, and how each is made. */
export class Cast {
  /** A NAT gateway's, and that of an instance that is no node. No claim names them. */
  readonly foreignInterfaces: string[];
  /** The last shape of each claim, by `KIND/NAMESPACE/NAME`, also after its deletion. */
  readonly claims = new Map<string, NamedShape>();
  /** When a claim was last removed without its finalizer, and so took its records and memory with it. */
  vanishedAt?: number;
  /** Each claim as it was when the steps began. */
  private readonly backup = new Map<string, KubeObject | undefined>();
  /** When a stranger last changed an address, or 0. */
  interferedAt = 0;
  /** When a pod's IP last went to another interface. */
  ipMovedAt = 0;
  /** Each time that a stranger attached, detached, displaced or released an address. */
  readonly movedByHand: { allocationId: string; at: number }[] = [];
  /** Released addresses that another account has got. */
  readonly takenByOtherAccount: Address[] = [];
  /** By the node's name. */
  readonly stoppedAt = new Map<string, number>();
  readonly routedSubnets: RoutedSubnet[] = [];
  readonly controlPlane = new ControlPlane(this);
  readonly silences = new Silences(this);
  private readonly optIn: Record<string, string>;
  private readonly claimableInterfaces: string[];
  private readonly existing: string[];
  private readonly poolId: string;
  /** By `ZONE/ROUTE`. They are older than any lag, as real ones are. */
  private readonly privateSubnets: Map<string, string>;
  private readonly usedIps: UsedIp[] = [];

  constructor(
    readonly world: World,
    /** Makes a change after a while, which the forwarder sees. It may return a trigger of its own. */
    readonly later: (delayMs: number, change: () => unknown) => void,
    readonly count: (what: string) => void,
  ) {
    const { ec2 } = world;
    this.optIn = world.settings.compat.includes('materialize') ? { [materialize.manageLabel]: 'true' } : {};
    const gateway = ec2.addInterface({ type: 'natGateway' }).interfaceId;
    this.foreignInterfaces = [gateway, ec2.launch().interfaceId];
    this.claimableInterfaces = [ec2.addInterface().interfaceId, ec2.launch().interfaceId];
    this.poolId = ec2.addPool({ size: 64 }).poolId;
    this.privateSubnets = new Map(
      ['us-east-1a', 'us-east-1b', localZone].flatMap((zone) =>
        (['nat', 'none', 'transit'] as const).map(
          (route) => [`${zone}/${route}`, ec2.addSubnet({ route, zone }).subnetId] as const,
        ),
      ),
    );
    this.existing = [
      world.addAddress({ pool: 'a' }),
      world.addAddress({ pool: 'a' }),
      world.addAddress({ pool: 'a', 'elasticip.eks/namespace': tenants[0] }),
      world.addAddress({ pool: 'b', 'elasticip.eks/target': 'p0' }),
      world.addAddress({ pool: 'b' }, { on: { interfaceId: gateway } }),
      ec2.addAddress({ tags: { pool: 'a', 'elasticip.eks/cluster': 'another' } }),
    ].map(({ allocationId }) => allocationId);
  }

  nodes(): string[] {
    return this.world.kube.list(resources.node).map(({ metadata }) => metadata.name);
  }

  addNode(name: string, { group, zone, kind, tainted, route, secondInterface }: NodeShape): void {
    const routed = route === 'routed' ? this.routedSubnets.find((subnet) => subnet.zone === zone) : undefined;
    if (routed) this.count('nodes in a routed subnet');
    this.world.addNode(name, {
      zone,
      subnetId: routed?.subnetId ?? this.privateSubnets.get(`${zone}/${route}`),
      labels: { group, ...this.optIn },
      taints: [...(tainted ? [startupTaint] : []), ...(kind === 'networkDown' ? [networkTaint] : [])],
      ready: kind !== 'joining',
      autoMode: kind === 'autoMode',
    });
    this.controlPlane.start(name, kind !== 'joining');
    if (kind === 'staleSign') this.world.setNetworkUnavailable(name, 86_400);
    if (secondInterface) this.addInterface(name);
  }

  /** In a public subnet, wherever the node's first is. */
  addInterface(name: string): void {
    const { ec2 } = this.world;
    const { instanceId, zone } = this.world.node(name);
    if (ec2.instance(instanceId).interfaceIds.length === 1)
      ec2.addInterface({ instanceId, subnetId: ec2.publicSubnet(zone).subnetId });
  }

  addLocalAddress(): void {
    this.existing.splice(1, 0, this.world.addAddress({ pool: 'a' }, { borderGroup: localBorderGroup }).allocationId);
  }

  addPod(name: string, shape: PodShape): void {
    const { namespace, group, network, starting, gated, enriched, asksForEip } = shape;
    const running = this.nodes().filter((each) => this.instanceState(each) === 'running');
    const options: PodOptions = {
      namespace,
      network,
      node: choose(running, shape.node),
      labels: {
        group,
        ...this.optIn,
        ...(enriched && { 'elasticip.eks/enrich': 'true' }),
        ...(asksForEip && { [materialize.autoCreateLabel]: 'true' }),
      },
      ready: !starting,
      gates: gated ? ['elasticip.eks/attached'] : [],
    };
    if (shape.reusesIp) this.reuseIp(options);
    const { ip, interfaceId } = this.world.addPod(name, options);
    const isKeptOnInterface = options.network !== 'host' && options.network !== 'branch';
    if (ip && interfaceId && isKeptOnInterface) this.usedIps.push({ ip, interfaceId, options });
  }

  instanceState(node: string): string {
    return this.world.ec2.instance(this.world.node(node).instanceId).state;
  }

  hasClaim(shape: NamedShape): boolean {
    return this.world.kube.get(refOf(shape)) !== undefined;
  }

  pause(shape: NamedShape, ms: number): void {
    if (shape.kind !== 'EipClaim' || !this.hasClaim(shape)) return;
    this.world.pause(shape.name, ms, shape.namespace);
    this.world.note(`claim ${shape.namespace}/${shape.name} is paused for ${ms / 1000} s`);
  }

  takeBackup(): void {
    for (const [key, shape] of this.claims) this.backup.set(key, this.world.kube.get(refOf(shape)));
  }

  removeByForce(shape: NamedShape): void {
    const { kube, clock } = this.world;
    kube.patch(refOf(shape), { body: { metadata: { finalizers: null } } });
    if (this.hasClaim(shape)) kube.delete(refOf(shape));
    this.vanishedAt = clock.now();
  }

  /** As a restore makes it: a new object, with the old spec, status and memory. */
  rollBack(shape: NamedShape): void {
    const saved = this.backup.get(keyOf(shape));
    if (!saved) return;
    const ref = refOf(shape);
    this.removeByForce(shape);
    this.world.kube.create(ref.resource, saved);
    if (shape.kind !== 'EIP') this.world.kube.patch(ref, { subresource: 'status', body: { status: saved.status } });
  }

  /** Users can edit and delete the `Eip`s that the product has created, too. */
  noticeAutomaticEips(like: ClaimShape): void {
    if (!this.world.kube.isInstalled(materialize.eip)) return;
    for (const { name, namespace } of this.world.kube.list(materialize.eip).map(({ metadata }) => metadata)) {
      const shape = {
        ...like,
        kind: 'Eip',
        name,
        namespace,
        target: 'pod',
        pick: podNames.indexOf(name),
      } as NamedShape;
      if (!this.claims.has(keyOf(shape))) this.claims.set(keyOf(shape), shape);
    }
  }

  applyClaim(shape: NamedShape, isInherited = false): void {
    this.claims.set(keyOf(shape), shape);
    const privateIps = this.claimableInterfaces.map((id) => this.world.ec2.interface(id).privateIp);
    if (shape.kind === 'EipClaim') this.applyEipClaim(shape);
    else applyForeignClaim(this.world, shape, privateIps, isInherited);
  }

  /** A node or interface claim is mostly moved to where it is allowed, or most would be forbidden. */
  addClaim(shape: ClaimShape, isInherited = false): void {
    const needsPrivilege = shape.target === 'nodes' || shape.target === 'networkInterface';
    const namespace = needsPrivilege && shape.pick < 10 ? privileged : shape.namespace;
    // A hand-made `Eip` can have the name that an automatic one would.
    const named = (shape.kind === 'Eip' ? podNames : claimNames).map((name) => ({ ...shape, namespace, name }));
    const unused = named.find((each) => !this.hasClaim(each));
    if (unused) this.applyClaim(unused, isInherited);
  }

  private applyEipClaim(shape: NamedShape): void {
    const { name, namespace, target, ownLabel, deviceIndex, withoutAddress, attachToNode } = shape;
    const readyLabel = ownLabel ? `example.com/${name}-ready` : undefined;
    const spec = {
      target: this.targetOf(shape),
      attachTo: attachToNode && target === 'pods' ? 'Node' : undefined,
      addresses: this.addressesOf(shape),
      node: target === 'nodes' ? { startupTaint, readyLabel, deviceIndex, withoutAddress } : undefined,
      failover: failoverOf(shape),
      routes: routesOf(shape),
      deletionProtection: shape.deletionProtection,
    };
    this.world.applyClaim(name, spec, namespace);
    this.world.note(`claim ${namespace}/${name} is ${JSON.stringify(spec)}`);
  }

  private targetOf({ target, group, pick }: ClaimShape): object | undefined {
    if (target === 'none') return undefined;
    if (target === 'pod') return { pod: choose(podNames.slice(0, 2), pick) };
    if (target === 'networkInterface') return { networkInterface: { id: choose(this.claimableInterfaces, pick) } };
    return { [target]: { matchLabels: { group } } };
  }

  private addressesOf(shape: NamedShape): object {
    const { source, size, pick, group, reclaimPolicy, releaseAfterSeconds, origin, target, team } = shape;
    if (source === 'matchTags') return { matchTags: { pool: group } };
    if (source === 'existing') {
      const allocated = this.world.ec2.addresses().map(({ allocationId }) => allocationId);
      const ids = [...new Set([...this.existing, ...allocated])];
      const first = pick < 6 ? pick % 3 : pick % ids.length;
      return { existing: ids.slice(first, first + size) };
    }
    const perTarget = source === 'perTarget' && target !== 'none' && target !== 'networkInterface';
    return {
      allocate: {
        ...(perTarget ? { perTarget: { max: size + 1, releaseAfterSeconds } } : { count: size }),
        reclaimPolicy,
        tags: team ? { [team]: 'yes' } : undefined,
        publicIpv4Pool: origin === 'pool' ? this.poolId : undefined,
      },
    };
  }

  /** Sooner than the CNI would. On its own node the IP is handed on as it is; for another, it is unassigned first. */
  private reuseIp(options: PodOptions): void {
    const { ec2, kube } = this.world;
    const inUse = kube.list(resources.pod).flatMap(({ status }) => {
      const { phase, podIP } = status as { phase: string; podIP?: string };
      return phase === 'Running' ? podIP : [];
    });
    const index = this.usedIps.findLastIndex(({ ip }) => !inUse.includes(ip));
    const [used] = index < 0 || !options.node ? [] : this.usedIps.splice(index, 1);
    if (!used) return;
    const eni = ec2.tables.interfaces.current.get(used.interfaceId);
    const node = this.nodes().find((name) => this.world.node(name).instanceId === eni?.attachment?.instanceId);
    if (node && (options.network !== 'secondary' || used.options.network === 'prefix')) {
      Object.assign(options, { node, network: used.options.network, ip: used.ip });
    } else if (used.options.network !== 'prefix') {
      if (eni) ec2.unassign(eni.interfaceId, used.ip);
      this.ipMovedAt = this.world.clock.now();
      Object.assign(options, { network: 'secondary', ip: used.ip });
    }
  }
}
