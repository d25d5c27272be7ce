import { itemAt } from '../../report/collections.ts';
import type { CopyCheck } from '../copies/buffers.ts';
import { CopyRig } from '../copies/rig.ts';
import type { CopySetup, CopyTiming } from '../copies/setup.ts';
import { requireKept } from '../kept.ts';
import type { Workbench } from '../workbench.ts';

/** A peer copy needs access from each side. It opens no device. */
export function whyNoPeerCopy({ backend }: Workbench, pair: { device: number; peer: number }): string | null {
  return backend.whyNoPeerAccess(pair.device, pair.peer) ?? backend.whyNoPeerAccess(pair.peer, pair.device) ?? null;
}

/** Returns the size of the device's L2 cache. */
export function setUp(workbench: Workbench, { name, setup }: { name: string; setup: CopySetup }): number | null {
  workbench.keep(name, new CopyRig(workbench, setup));
  return workbench.device(itemAt(setup.paths, 0).device).properties().l2Bytes;
}

export function begin(workbench: Workbench, { name, bytes }: { name: string; bytes: number }): CopyTiming {
  return requireKept<CopyRig>(workbench, name).begin(bytes);
}

export function time(workbench: Workbench, { name, batches }: { name: string; batches: number[] }): number[][] {
  return requireKept<CopyRig>(workbench, name).time(batches);
}

export function check(workbench: Workbench, { name }: { name: string }): CopyCheck[] {
  return requireKept<CopyRig>(workbench, name).check();
}

export function tearDown(workbench: Workbench, { name }: { name: string }): void {
  workbench.drop(name);
}
