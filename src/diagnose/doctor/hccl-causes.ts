import type { Finding } from '../../report/findings.ts';

const CAUSES = ['hccl-bad-value', 'hccl-interface-not-found', 'hccl-ports-taken', 'no-passwd-entry'];

/** With one of these no communicator can be made, whatever the devices are like. */
export function stopsHccl({ id, severity }: Finding): boolean {
  return severity === 'error' && CAUSES.includes(id);
}
