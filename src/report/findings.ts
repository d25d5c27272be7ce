import { type FailingStatus, STATUSES, type Status } from '../catalog/statuses.ts';

export type Severity = 'error' | 'warning' | 'info';

/** A culprit, never a victim: a device, a link (a device with a `peer`) or a whole node (no `device`). */
export interface Suspect {
  node: number;
  /** The user id, which AscendCL takes. A device that dropped off the bus has none. */
  device?: number | null;
  peer?: number;
  physicalId?: number | null;
  pciBusId?: string | null;
  peerPhysicalId?: number | null;
  peerPciBusId?: string | null;
}

export interface Finding {
  /** Stable, for scripts and for `--ignore`. */
  id: string;
  severity: Severity;
  /** What an `error` makes of the run. */
  status?: FailingStatus;
  message: string;
  advice: string | null;
  suspects: Suspect[];
}

export function errorFinding(
  status: FailingStatus,
  id: string,
  message: string,
  advice: string | null = null,
  suspects: Suspect[] = [],
): Finding {
  return { id, severity: 'error', status, message, advice, suspects };
}

export function warningFinding(
  id: string,
  message: string,
  advice: string | null = null,
  suspects: Suspect[] = [],
): Finding {
  return { id, severity: 'warning', message, advice, suspects };
}

export function infoFinding(id: string, message: string, advice: string | null = null): Finding {
  return { id, severity: 'info', message, advice, suspects: [] };
}

export function statusOf(findings: readonly Finding[]): Status {
  const errors = findings.filter((finding) => finding.severity === 'error');
  const present = new Set<Status>(errors.map((finding) => finding.status ?? 'fault'));
  return STATUSES.find((status) => present.has(status)) ?? 'pass';
}

export function describeSuspect({ node, device, peer, physicalId, pciBusId }: Suspect, showNode: boolean): string {
  if (device === undefined && physicalId === undefined) return `node ${node}`;
  const place = showNode ? ` of node ${node}` : '';
  if (peer !== undefined) return `the link between devices ${device} and ${peer}${place}`;
  if (device === null || device === undefined) return `physical device ${physicalId}${place}`;
  const ids = [physicalId == null ? '' : `physical ${physicalId}`, pciBusId ? `PCI ${pciBusId}` : ''].filter(Boolean);
  return `device ${device}${place}${ids.length > 0 ? ` (${ids.join(', ')})` : ''}`;
}
