import type { ResourceLimit } from '../../report/rows/event.ts';
import { findLimits } from '../events/limits.ts';
import { StressRun, type StressSetup, type StressState } from '../events/stress-run.ts';
import { requireKept } from '../kept.ts';
import type { Workbench } from '../workbench.ts';

const RUN = 'event stress';

export function start(workbench: Workbench, { id, setup }: { id: number; setup: StressSetup }): void {
  workbench.drop(RUN);
  workbench.keep(RUN, new StressRun(workbench.device(id), workbench.backend.info.capabilities, setup));
}

export function advance(workbench: Workbench, slice: { untilOperations: number; sliceMs: number }): StressState {
  return requireKept<StressRun>(workbench, RUN).advance(slice.untilOperations, slice.sliceMs);
}

export function finish(workbench: Workbench): StressState {
  const state = requireKept<StressRun>(workbench, RUN).finish();
  workbench.drop(RUN);
  return state;
}

export function limits(workbench: Workbench, id: number): ResourceLimit[] {
  return findLimits(workbench.device(id), workbench.backend.info.capabilities);
}
