import * as z from 'zod';
import { keys } from '../../model/keys.js';
import type { KubeObject, Patch } from '../../model/kube.js';
import { parseAnnotation } from '../../model/lenient.js';
import type { Reason } from '../../model/reasons.js';
import { type AddressRecord, type ClaimState, parseState } from '../../model/state.js';
import { nameOf } from './spec.js';

const handsOffReasons: readonly (Reason | undefined)[] = ['Invalid', 'Forbidden', 'AddressNotTagged'];

const storedSchema = z.looseObject({ of: z.unknown().optional() });

function storedIn({ metadata }: KubeObject): { of?: unknown } {
  return parseAnnotation(storedSchema, metadata.annotations?.[keys.memory]) ?? {};
}

/** An object that was copied under a new name carries its original's annotations, and starts afresh all the same. */
function remembered(object: KubeObject): ClaimState {
  const stored = storedIn(object);
  return parseState(stored.of && stored.of !== nameOf(object) ? {} : stored);
}

/**
 * A foreign object's state. The address that its status shows stands in until the memory has one. It also replaces
 * one that may not be used, so that a wrong id in the memory does not outlast a right one in the status.
 */
export function recall(object: KubeObject, shown: AddressRecord | undefined): ClaimState {
  const state = remembered(object);
  if (!shown || state.addresses.some(({ allocationId }) => allocationId === shown.allocationId)) return state;
  const { allocationId, publicIp } = shown;
  const trustsStatus = state.addresses.length === 0 || state.condition?.reason === 'AddressNotTagged';
  // A status that is left as it was goes on showing an address whose departure has been told.
  if (!trustsStatus || state.memory.lost.includes(allocationId)) return state;
  return { ...state, addresses: [state.memory.formerly.includes(allocationId) ? { allocationId, publicIp } : shown] };
}

/** The part of a patch that stores this state, unless the object has it already. */
export function memoryChange(object: KubeObject, state: ClaimState): Patch['body'] | undefined {
  // Without a status subresource our own write raises the generation, so a stored one would never be current.
  const condition = state.condition && { ...state.condition, observedGeneration: undefined };
  // Parsing puts the keys in one order, and fills in what an earlier format lacks.
  const textOf = (of: unknown, fields: object): string => JSON.stringify({ of, ...parseState(fields) });
  const [text, stored] = [textOf(nameOf(object), { ...state, condition }), storedIn(object)];
  if (text === textOf(stored.of, stored)) return undefined;
  return { metadata: { annotations: { [keys.memory]: text } } };
}

/** While its address is left alone, an object's status stays as it was last true. */
export function isHandsOff({ condition }: ClaimState): boolean {
  return handsOffReasons.includes(condition?.reason);
}

/** A foreign status has room for one address. */
export function shownAddress({ addresses }: ClaimState): AddressRecord | undefined {
  return addresses.find(({ holder }) => holder) ?? addresses[0];
}
