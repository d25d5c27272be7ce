import { parseVisibleDevices, VISIBLE_DEVICES_VARIABLE as VARIABLE } from '../../../install/visible-devices.ts';
import { errorFinding, type Finding, infoFinding } from '../../../report/findings.ts';
import { formatIdList, range } from '../../../report/id-lists.ts';
import { shellQuote } from '../../../report/text.ts';
import { type NodeFacts, physicalIdsOf, type Rule, thenType } from '../rule.ts';

const MAX_ID = 1023;
const REFUSALS = {
  'no-valid-id': 'it starts with no valid id',
  descending: 'it is not in ascending order',
  duplicate: 'it names a device twice',
};

/** The ids that the writer had in mind, with spaces, ranges and any order allowed. */
function intendedIds(text: string): number[] {
  const ids = Array.from(text.matchAll(/(\d+)(?:-(\d+))?/g), ([, first = '', last = first]) => {
    return range(Math.min(Number(last), MAX_ID) + 1).slice(Number(first));
  });
  return [...new Set(ids.flat())].sort((a, b) => a - b);
}

function exportLine(ids: number[]): string {
  return ids.length > 0 ? `export ${VARIABLE}=${ids.join(',')}` : `unset ${VARIABLE}`;
}

function adviceFor(text: string, physicalIds: (number | null)[]): string {
  const intended = intendedIds(text);
  const inRange = intended.filter((id) => id < physicalIds.length);
  if (inRange.length === intended.length) {
    return thenType('List ids in ascending order, with commas and no spaces or ranges:', exportLine(intended));
  }
  const pairs = physicalIds.map((physicalId, logicalId) => `${logicalId} is physical ${physicalId}`).join(', ');
  if (intended.every((id) => physicalIds.includes(id))) {
    const line = exportLine(intended.map((id) => physicalIds.indexOf(id)));
    return thenType(`Those are the host's numbers, but here devices count from 0 (${pairs}):`, line);
  }
  const renumbered = physicalIds.some((physicalId, logicalId) => physicalId !== logicalId);
  const ids = formatIdList(range(physicalIds.length)) + (renumbered ? ` (${pairs})` : '');
  return thenType(`The ids here are ${ids}:`, exportLine(inRange));
}

/** For a list that the runtime would refuse, or cut short. */
export function visibleDevicesFindings(text: string | undefined, physicalIds: (number | null)[]): Finding[] {
  if (text === undefined || physicalIds.length === 0) return [];
  const { logicalIds, refusal, ignored } = parseVisibleDevices(text, physicalIds.length);
  const setting = `${VARIABLE}=${shellQuote(text)}`;
  if (refusal !== null) {
    const message = `${setting} leaves no device, because ${REFUSALS[refusal]}; the runtime fails with 207004 or 107001`;
    return [errorFinding('environment', 'visible-devices-invalid', message, adviceFor(text, physicalIds))];
  }
  if (!/\d/.test(ignored)) return [];
  const message = `${setting} gives only ${logicalIds.join(',')}: the runtime silently stops at ${JSON.stringify(ignored)}`;
  return [errorFinding('environment', 'visible-devices-cut-short', message, adviceFor(text, physicalIds))];
}

function listIsReadWhole(facts: NodeFacts): Finding[] {
  return visibleDevicesFindings(facts.settings[VARIABLE], physicalIdsOf(facts));
}

function rightVariable({ settings, census }: NodeFacts): Finding[] {
  const text = settings.ASCEND_VISIBLE_DEVICES;
  if (!text || census.inContainer || settings[VARIABLE] !== undefined) return [];
  const message = 'ASCEND_VISIBLE_DEVICES tells a container runtime what to mount; it hides nothing from a process';
  const advice = thenType('To limit a process, use:', exportLine(intendedIds(text)));
  return [infoFinding('visible-devices-wrong-variable', message, advice)];
}

export const VISIBLE_DEVICE_RULES: Rule[] = [listIsReadWhole, rightVariable];
