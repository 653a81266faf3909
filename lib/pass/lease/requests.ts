/** What any invocation may leave in the Lease for its holder: the scopes to reconcile, and news of nodes. */
import * as z from 'zod';
import type { KubeObject } from '../../model/kube.js';
import { listOf, parseAnnotation } from '../../model/lenient.js';
import { type NodeNews, nodeNewsSchema } from '../../model/node-news.js';
import { everything, leaseKeys, type Scope } from '../../model/scopes.js';
import type { Annotations } from './record.js';

const most = { scopes: 500, news: 100 } as const;

/** As long as a function runs. By then Lambda has delivered the event again. */
const newsLastMs = 300_000;

const scopesSchema = z.array(z.string().max(63)).max(most.scopes);
const newsSchema = listOf(z.tuple([z.number(), nodeNewsSchema]));

export function requestedScopes(lease: KubeObject): Scope[] {
  return parseAnnotation(scopesSchema, lease.metadata.annotations?.[leaseKeys.requests] ?? '[]') ?? everything;
}

/** Nothing if they are there already. */
export function requesting(lease: KubeObject, scopes: Scope[]): Annotations {
  const before = requestedScopes(lease);
  if (scopes.every((scope) => before.includes(scope))) return {};
  const all = [...new Set([...before, ...scopes])];
  const bounded = all.length > most.scopes ? [...new Set([...everything, ...all])].slice(0, most.scopes) : all;
  return { [leaseKeys.requests]: JSON.stringify(bounded) };
}

function recentNews(lease: KubeObject, now: number): (readonly [number, NodeNews])[] {
  const all = parseAnnotation(newsSchema, lease.metadata.annotations?.[leaseKeys.news]) ?? [];
  return all.filter(([leftAt]) => Math.abs(now - leftAt) < newsLastMs);
}

export function newsIn(lease: KubeObject, now: number): NodeNews[] {
  return recentNews(lease, now).map(([, news]) => news);
}

/** It also drops what has expired. */
export function addingNews(lease: KubeObject, news: NodeNews[], now: number): Annotations {
  const all = [...recentNews(lease, now), ...news.map((each) => [now, each])].slice(-most.news);
  return { [leaseKeys.news]: all.length > 0 ? JSON.stringify(all) : null };
}
