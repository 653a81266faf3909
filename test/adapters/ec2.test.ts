import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { createEc2 } from '../../lib/aws/ec2.js';
import { sdkCall } from '../../lib/aws/ec2-call.js';
import { readAddressQuota } from '../../lib/aws/quota.js';
import { ofSubnet } from '../../lib/model/ec2.js';
import { clusterVpcId, localBorderGroup, localZone } from '../../tools/emulator/ec2/model.js';
import { startEmulator } from '../../tools/emulator/server.js';
import { freePorts } from '../../tools/support/http.js';

const emulator = await startEmulator();
const world = emulator.ec2;
let ec2: ReturnType<typeof createEc2>;

beforeEach(() => {
  emulator.reset();
  vi.stubEnv('AWS_ENDPOINT_URL', emulator.url);
  ec2 = createEc2(sdkCall());
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => emulator.stop());

const placeOn = ({ interfaceId, privateIp }) => ({ networkInterfaceId: interfaceId, privateIp });
const fault = (kind, text = '') => ({ name: 'Fault', kind, message: expect.stringContaining(text) });
const actions = () => world.calls.map(({ action }) => action);

describe('reads', () => {
  test('an instance comes with its interfaces, secondary IPs and prefixes', async () => {
    const { instanceId, privateIp, launchTime } = world.launch();
    const second = world.addInterface({ instanceId });
    const [ip, prefix] = [world.assignPrivateIp(second.interfaceId), world.assignPrefix(second.interfaceId)];

    const [instance] = await ec2.instances([instanceId]);

    expect(instance).toMatchObject({ id: instanceId, state: 'running', managed: false });
    expect(Math.abs(instance.launchedAt - launchTime)).toBeLessThan(1000);
    expect(instance.interfaces.sort((a, b) => a.deviceIndex - b.deviceIndex)).toMatchObject([
      { deviceIndex: 0, primaryIp: privateIp, instanceId },
      { deviceIndex: 1, privateIps: expect.arrayContaining([second.privateIp, ip]), prefixes: [prefix] },
    ]);
  });

  test('what is cut from a description of real size changes nothing that is read, whatever a tag says', async () => {
    const { instanceId, interfaceId } = world.launch();
    world.assignPrivateIp(interfaceId);
    world.tables.instances.update(instanceId, { tags: { note: '</tagSet><tagSet>' } });
    const [small] = await ec2.instances([instanceId]);
    world.realSize = true;

    const [large] = await ec2.instances([instanceId]);
    const { Reservations } = await sdkCall()('DescribeInstances', { InstanceIds: [instanceId] });

    const privateIps = expect.arrayContaining(small.interfaces[0].privateIps);
    expect(large).toEqual({ ...small, interfaces: [{ ...small.interfaces[0], privateIps }] });
    expect(Reservations[0].Instances[0]).not.toHaveProperty('Tags');
  });

  test('an empty list makes no call, since to EC2 it means everything', async () => {
    const { allocationId } = world.addAddress({ tags: { team: 'payments' } });
    world.launch();

    expect(await ec2.instances([])).toEqual([]);
    expect(await ec2.interfaces({ ids: [] })).toEqual([]);
    expect(await ec2.interfaces({ privateIps: [], vpcId: 'vpc-0a' })).toEqual([]);
    await ec2.untag(allocationId, []);

    expect(actions()).toEqual([]);
  });

  test('instances that EC2 has forgotten hide no others, even while another zone is disrupted', async () => {
    const ids = Array.from({ length: 5 }, () => world.launch({ zone: 'us-east-1a' }).instanceId);
    for (const id of ids.slice(0, 2)) world.forget(id);
    world.faults.zones['us-east-1b'] = 'fail';

    expect((await ec2.instances(ids)).map(({ id }) => id).sort()).toEqual(ids.slice(2));
  });

  test('an unknown instance is found out when the refusal does not name it', async () => {
    const ids = Array.from({ length: 5 }, () => world.launch().instanceId);
    world.faults.refuse({ code: 'InvalidInstanceID.NotFound', when: (input) => input.InstanceIds.includes(ids[0]) });

    expect((await ec2.instances(ids)).map(({ id }) => id).sort()).toEqual(ids.slice(1));
  });

  test('more ids and IPs than one call takes are all read', async () => {
    const instances = Array.from({ length: 1_001 }, () => world.launch());
    const privateIps = instances.slice(0, 400).map(({ privateIp }) => privateIp);

    expect(await ec2.instances(instances.map(({ instanceId }) => instanceId))).toHaveLength(1_001);
    expect(await ec2.interfaces({ privateIps, vpcId: instances[0].vpcId })).toHaveLength(400);
  });

  test('an interface id from a user matches only itself, and a wrong one hides no other', async () => {
    const [{ interfaceId }] = [world.addInterface({ type: 'branch' }), world.addInterface()];

    const found = await ec2.interfaces({ ids: ['*', 'eni-*', 'eni-0gone', '', 'x'.repeat(300), interfaceId] });

    expect(found).toMatchObject([{ id: interfaceId, type: 'branch' }]);
  });

  test('a read outlasts a throttle and a lost connection, and gives up on a lasting failure', async () => {
    world.addAddress();
    world.faults.refuse({ code: 'RequestLimitExceeded', times: 1 });
    world.faults.loseReply({ times: 1 });
    expect(await ec2.addresses()).toHaveLength(1);

    world.faults.refuse({ code: 'InternalError' });
    await expect(ec2.addresses()).rejects.toMatchObject(fault('transient', 'ec2:DescribeAddresses'));
  });

  test('the roomiest pool and the quota are read', async () => {
    const pools = [2, 8, 4].map((size) => world.addPool({ size }).poolId);
    world.quota = 40;

    expect(await ec2.roomiestPool(pools)).toBe(pools[1]);
    expect(await readAddressQuota()).toBe(40);
  });
});

describe('the network', () => {
  test('an interface has its zone and subnet, also one that is attached later, however it is read', async () => {
    const { instanceId, subnetId: first } = world.launch({ zone: localZone });
    const { subnetId } = world.addSubnet({ zone: localZone, route: 'nat' });
    const { interfaceId } = world.addInterface({ instanceId, subnetId, deviceIndex: 2 });
    const second = { id: interfaceId, zone: localZone, subnetId, deviceIndex: 2 };

    const [instance] = await ec2.instances([instanceId]);

    expect(instance.interfaces.sort((a, b) => a.deviceIndex - b.deviceIndex)).toMatchObject([
      { zone: localZone, subnetId: first },
      second,
    ]);
    expect(await ec2.interfaces({ ids: [interfaceId] })).toMatchObject([second]);
  });

  test("only an address of a zone's border group can be attached there", async () => {
    const groups = await ec2.borderGroups();
    expect([groups.get('us-east-1b'), groups.get(localZone)]).toEqual(['us-east-1', localBorderGroup]);

    const place = placeOn(world.launch({ zone: localZone }));
    await expect(ec2.associate(world.addAddress().allocationId, place, false)).rejects.toMatchObject(fault('refused'));
    const local = await ec2.allocate({ networkBorderGroup: localBorderGroup }, { team: 'a' });
    expect(await ec2.associate(local.allocationId, place, false)).toMatch(/^eipassoc-/);
  });

  test.each([
    ['internet', 'public'],
    ['split', 'public'],
    ['firewall', 'unsure'],
    ['transit', 'unsure'],
    ['nat', 'closed'],
    ['blackhole', 'closed'],
    ['none', 'closed'],
  ])('a subnet with the route %s, its own or the main one, is %s, by one call', async (route, expected) => {
    // An IPv6 route to the internet gateway changes nothing for an Elastic IP.
    world.changeVpc({ mainRoute: route, ipv6: true });
    const subnets = [route, 'main', 'internet'].map((each) => world.addSubnet({ route: each }));

    const kinds = await ec2.subnetKinds(clusterVpcId);

    expect(subnets.map(({ subnetId }) => ofSubnet(kinds, subnetId))).toEqual([expected, expected, 'public']);
    expect(actions()).toEqual(['DescribeRouteTables']);
  });

  test('of a VPC whose route tables EC2 does not show, nothing is known', async () => {
    expect(ofSubnet(await ec2.subnetKinds('vpc-0beef'), 'subnet-0a')).toBeUndefined();
  });

  test('a node of an IPv6 cluster has its private IPv4 address, also in a describe of the real size', async () => {
    world.changeVpc({ ipv6: true });
    world.realSize = true;
    const { instanceId, privateIp, ipv6Address } = world.launch();

    expect(ipv6Address).toMatch(/^2001:db8:/);
    expect(await ec2.instances([instanceId])).toMatchObject([
      { state: 'running', interfaces: [{ primaryIp: privateIp, deviceIndex: 0 }] },
    ]);
  });
});

describe('writes', () => {
  test('an address is allocated with its tags, attached, retagged, detached and released', async () => {
    const node = world.launch();
    const address = await ec2.allocate({}, { team: 'a&b <ü>', old: '' });
    const associationId = await ec2.associate(address.allocationId, placeOn(node), false);
    await ec2.tag(address.allocationId, { cost: '7' });
    await ec2.untag(address.allocationId, ['old']);

    const association = { associationId, ...placeOn(node), instanceId: node.instanceId };
    expect(await ec2.addresses()).toEqual([{ ...address, tags: { team: 'a&b <ü>', cost: '7' }, association }]);

    await ec2.disassociate(associationId);
    await ec2.release(address);
    expect(world.addresses()).toEqual([]);
  });

  test.each([
    ['a reset', () => world.faults.loseReply({}), 'ECONNRESET'],
    ['silence', () => world.faults.loseReply({ hang: true }), 'timed out'],
  ])('an allocation that is answered by %s is not sent again', async (_, lose, text) => {
    lose();

    await expect(ec2.allocate({}, { team: 'a' })).rejects.toMatchObject(fault('transient', text));
    expect(world.addresses()).toHaveLength(1);
  });

  test('a write that never connected is known to have had no effect', async () => {
    vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${(await freePorts(1))[0]}`);

    await expect(createEc2(sdkCall()).allocate({}, {})).rejects.toMatchObject(fault('throttled', 'ECONNREFUSED'));
  });

  test.each([
    ['RequestLimitExceeded', 'throttled'],
    ['InternalError', 'transient'],
    ['UnauthorizedOperation', 'denied'],
    ['AddressLimitExceeded', 'quota'],
    ['SomethingNew', 'refused'],
  ])('%s is %s, after one call', async (code, kind) => {
    world.faults.refuse({ code });

    await expect(ec2.allocate({}, { team: 'a' })).rejects.toMatchObject(fault(kind, code));
    expect(actions()).toEqual(['AllocateAddress']);
  });

  test('a refusal reads the same each time', async () => {
    const message =
      'User: arn:aws:sts::111122223333:assumed-role/reconciler/session-17 is not authorized (Request ID: 5c1e-77). ' +
      'Encoded authorization failure message: 8fT_x';
    world.faults.refuse({ code: 'UnauthorizedOperation', message });

    await expect(ec2.allocate({}, { team: 'a' })).rejects.toThrow(/assumed-role\/reconciler is not authorized\.$/);
  });

  test('an attached address is taken only when that is asked for', async () => {
    const [holder, taker] = [world.launch(), world.launch()];
    const { allocationId } = world.addAddress({ on: holder });

    await expect(ec2.associate(allocationId, placeOn(taker), false)).rejects.toMatchObject(fault('conflict'));
    await ec2.associate(allocationId, placeOn(taker), true);
    expect(world.address(allocationId).instanceId).toBe(taker.instanceId);
  });

  test('an unknown address is not found, and an unknown interface is a refusal', async () => {
    const place = placeOn(world.launch());
    const gone = { ...place, networkInterfaceId: 'eni-0dead' };

    await expect(ec2.associate('eipalloc-0dead', place, false)).rejects.toMatchObject(fault('notFound'));
    await expect(ec2.associate(world.addAddress().allocationId, gone, false)).rejects.toMatchObject(fault('refused'));
  });

  test.each(['InvalidAssociationID.NotFound', 'UnauthorizedOperation'])('an ended association: %s', async (code) => {
    world.switches.staleAssociation = code;

    await expect(ec2.disassociate('eipassoc-0dead')).rejects.toMatchObject(fault('notFound'));
  });

  test('a denied detachment is not mistaken for an ended one', async () => {
    const { association } = world.addAddress({ on: world.launch() });
    world.faults.refuse({ action: 'DisassociateAddress', code: 'UnauthorizedOperation' });

    await expect(ec2.disassociate(association.id)).rejects.toMatchObject(fault('denied'));
  });

  test.each(['InvalidAllocationID.NotFound', 'InvalidAddressID.NotFound', 'AuthFailure'])(
    '%s means released only if the address is gone',
    async (code) => {
      const address = await ec2.allocate({}, { team: 'a' });
      world.faults.refuse({ action: 'ReleaseAddress', code });
      await expect(ec2.release(address)).rejects.toMatchObject(fault(expect.not.stringMatching('notFound'), code));

      world.removeAddress(address.allocationId);
      await expect(ec2.release(address)).rejects.toMatchObject(fault('notFound'));
    },
  );

  test('an address of a Local Zone is released in its own border group', async () => {
    const address = await ec2.allocate({ networkBorderGroup: 'us-east-1-bos-1' }, { team: 'a' });

    await expect(ec2.release({ ...address, networkBorderGroup: undefined })).rejects.toMatchObject(fault('refused'));
    await ec2.release(address);
    expect(world.addresses()).toEqual([]);
  });
});
