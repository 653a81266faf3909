import { withoutPause } from '../model/parts.js';
import type { Plan } from '../model/plan.js';
import type { Ports } from '../model/ports.js';
import type { Settings } from '../model/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import { observeAll } from '../pass/observe/observe.js';
import { plan } from '../plan/plan.js';
import { type ActiveTargets, isActive, resolveTargets } from '../plan/targets/targets.js';
import { sourcesFor } from '../sources/index.js';

/** The cluster and EC2 as a pass would read them now, and what it would plan. */
export interface Preview {
  snapshot: Snapshot;
  plan: Plan;
  settings: Settings;
}

export async function previewPass(ports: Ports, settings: Settings): Promise<Preview> {
  const snapshot = await observeAll({ ports, settings, sources: sourcesFor(settings) });
  return { snapshot, plan: plan(snapshot, settings, ports.clock.now()), settings };
}

export interface ClaimsPreview extends Preview {
  /** Those that may change something, each with its targets. */
  claims: ActiveTargets[];
}

export async function previewClaims(ports: Ports, settings: Settings): Promise<ClaimsPreview> {
  const preview = await previewPass(ports, settings);
  const context = { snapshot: preview.snapshot, settings, now: ports.clock.now() };
  return { ...preview, claims: withoutPause(resolveTargets(context)).filter(isActive) };
}
