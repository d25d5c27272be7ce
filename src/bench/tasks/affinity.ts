import { range } from '../../report/id-lists.ts';
import { bindToCpus } from '../../runtime/affinity.ts';
import type { Workbench } from '../workbench.ts';

/** As Linux writes it: `0-23,96-119`. */
function parseCpuList(text: string): number[] {
  return [...text.matchAll(/\b(\d{1,4})(?:-(\d{1,4}))?\b/g)].flatMap(([, first, last = first]) =>
    range(Number(last) - Number(first) + 1).map((index) => Number(first) + index),
  );
}

/** Returns the CPUs that the worker is now kept to; none when it was left as it was. */
export function bind(_: Workbench, cpuList: string): number[] {
  return bindToCpus(parseCpuList(cpuList));
}
