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

/** The id of what a task says when we ended its worker ourselves. It is an effect of the run's end, not a cause. */
export const STOPPED_WORK = 'stopped-work';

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

export function asWarning({ id, message, advice, suspects }: Finding): Finding {
  return warningFinding(id, message, advice, suspects);
}

export function statusOf(findings: readonly Finding[]): Status {
  const errors = findings.filter((finding) => finding.severity === 'error');
  const present = new Set<Status>(errors.map((finding) => finding.status ?? 'fault'));
  return STATUSES.find((status) => present.has(status)) ?? 'pass';
}

/** Such as ` (physical 2 and 5, PCI 0000:81:00.0 and 0000:42:00.0)`; empty when none is known. */
function describeIds({ physicalId, peerPhysicalId, pciBusId, peerPciBusId }: Suspect): string {
  const listed = (label: string, ...ids: unknown[]): string[] => {
    const known = ids.filter((id) => id !== null && id !== undefined);
    return known.length > 0 ? [`${label} ${known.join(' and ')}`] : [];
  };
  const ids = [...listed('physical', physicalId, peerPhysicalId), ...listed('PCI', pciBusId, peerPciBusId)];
  return ids.length > 0 ? ` (${ids.join(', ')})` : '';
}

export function describeSuspect(suspect: Suspect, showNode: boolean): string {
  const { node, device, peer, physicalId } = suspect;
  if (device === undefined && physicalId === undefined) return `node ${node}`;
  const place = showNode ? ` of node ${node}` : '';
  if (device === null || device === undefined) return `physical device ${physicalId}${place}`;
  const subject = peer === undefined ? `device ${device}` : `the link between devices ${device} and ${peer}`;
  return `${subject}${place}${describeIds(suspect)}`;
}
