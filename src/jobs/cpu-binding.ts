import { type Finding, infoFinding } from '../report/findings.ts';
import { formatIdList } from '../report/id-lists.ts';
import type { DeviceRow } from '../report/rows/device.ts';
import { forEach } from './devices.ts';
import type { Session } from './session.ts';
import { taskModule } from './task-reference.ts';

const affinityTasks = taskModule<typeof import('../bench/tasks/affinity.ts')>('affinity');

export interface CpuBinding {
  node: number;
  device: number;
  /** `null` when the worker was left unbound. */
  cpus: string | null;
}

/**
 * Keeps each device's worker to the CPUs near that device. It must come before the worker allocates host memory,
 * which Linux takes from the node on which the worker then runs.
 */
export async function bindWorkers(
  session: Session,
  inventory: readonly DeviceRow[],
): Promise<{ bindings: CpuBinding[]; findings: Finding[] }> {
  const { succeeded, findings } = await forEach(inventory, async ({ node, device, cpuList }) =>
    cpuList === null ? null : session.worker({ node, device }).run(affinityTasks.bind, cpuList),
  );
  const bindings = succeeded.map(({ item: { node, device }, value: cpus }) => {
    return { node, device, cpus: cpus?.length ? formatIdList(cpus) : null };
  });
  const far = succeeded.filter(({ value }) => value?.length === 0).map(({ item }) => item.device);
  if (far.length === 0) return { bindings, findings };
  const message = `none of the CPUs that this process may use is near device ${formatIdList(far)}`;
  const advice =
    'Copies from and to the host may be slower than the link allows. ascend-rt devices shows the CPUs to give it.';
  return { bindings, findings: [...findings, infoFinding('far-cpus', message, advice)] };
}
