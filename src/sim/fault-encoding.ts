import type { Machine } from '../model/machine.ts';
import { type Fault, faultError } from './faults.ts';
import { type CannGeneration, exportedCalls, type Sources } from './sources.ts';

const NO_DEVICE = -1;
/** Each family's internal error. */
const DEFAULT_CODES = { acl: 507_000, Hccl: 4, dcmi: -8005 };

export function checkFault(fault: Fault, machine: Machine, sources: Sources, cann: CannGeneration): void {
  for (const id of [fault.device, fault.peer]) {
    if (id === undefined || id < machine.devices) continue;
    const advice = `Faults take physical ids, from 0 to ${machine.devices - 1}.`;
    throw faultError(fault.spec, `machine ${machine.name} has no device ${id}`, advice);
  }
  const { call } = fault;
  if (call === undefined) return;
  const calls = exportedCalls(sources, cann);
  if (calls.includes(call)) return;
  const meant = calls.find((name) => name.toLowerCase() === call.toLowerCase());
  const advice = meant ? `Did you mean ${meant}?` : "Name one of the vendor's calls, such as HcclAllReduce.";
  throw faultError(fault.spec, `the simulated CANN ${cann} has no call "${call}"`, advice);
}

function amountOf(fault: Fault): number {
  if (fault.kind === 'delay') return fault.ms ?? 0;
  if (fault.kind !== 'error') return fault.bytes ?? fault.factor ?? fault.percent ?? 0;
  const family = Object.entries(DEFAULT_CODES).find(([prefix]) => fault.call?.startsWith(prefix));
  return fault.code ?? family?.[1] ?? DEFAULT_CODES.acl;
}

/** Counted from the start of this run, so that every worker, and each one's replacement, sees the same end. */
function endEpochMs({ kind, ms }: Fault): number {
  return kind === 'delay' || ms === undefined ? 0 : Math.round(performance.timeOrigin + ms);
}

/** The text that `sim/driver/faults.c` reads. A missing device needs none: the machine file leaves it out. */
export function encodeFaults(faults: Fault[]): string {
  const fields = (fault: Fault): (string | number)[] => [
    fault.kind,
    fault.device ?? NO_DEVICE,
    fault.peer ?? NO_DEVICE,
    fault.stage === 'input' ? 1 : 0,
    fault.call ?? '*',
    amountOf(fault),
    endEpochMs(fault),
    fault.after ?? 0,
    fault.seed ?? 0,
  ];
  return faults.flatMap((fault) => (fault.kind === 'missing' ? [] : fields(fault))).join(' ');
}
