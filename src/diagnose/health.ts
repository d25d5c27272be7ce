import type { NodeInventory } from '../bench/inventory/types.ts';
import { describeFaultCode } from '../catalog/fault-codes.ts';
import type { Census } from '../install/census.ts';
import { errorFinding, type Finding, infoFinding, type Suspect, warningFinding } from '../report/findings.ts';
import { formatIdList, range } from '../report/id-lists.ts';
import type { DeviceRow, PcieLink } from '../report/rows/device.ts';
import { plural } from '../report/units.ts';

/** The vendor's scheduler takes a device out of service at this many. */
const MAX_ISOLATED_PAGES = 64;
const SERVICE_ADVICE = 'Drain the node and have the card serviced.';

export function suspectOf({ node, device, physicalId, pciBusId }: DeviceRow): Suspect {
  return { node, device, physicalId, pciBusId };
}

/** "device 3", or "devices 0-2". */
export function devicesNamed(rows: readonly DeviceRow[]): string {
  return `${rows.length === 1 ? 'device' : 'devices'} ${formatIdList(rows.map(({ device }) => device))}`;
}

function alarmFindings(row: DeviceRow): Finding[] {
  const { device, health } = row;
  if (health === null || health === 'ok') return [];
  const suspects = [suspectOf(row)];
  if (health === 'absent') {
    const message = `the driver lists device ${device} but can no longer reach it`;
    return [errorFinding('fault', 'device-missing', message, SERVICE_ADVICE, suspects)];
  }
  const faults = row.faultCodes ?? [];
  const named = faults.map(({ code, meaning }) => (meaning ? `${code} (${meaning})` : code));
  const message = `device ${device} has a ${health} alarm${named.length > 0 ? `: ${named.join(', ')}` : ''}`;
  const actions = faults.flatMap(({ code }) => describeFaultCode(Number(code))?.action ?? []);
  const advice = [...new Set(actions)].join(' ') || "Look the code up in the vendor's health manual; see also dmesg.";
  if (health === 'minor') return [warningFinding('health-alarm', message, advice, suspects)];
  return [errorFinding('fault', 'bad-health', message, advice, suspects)];
}

/** Single-bit errors are corrected, and old multi-bit ones were isolated, so neither counts against a device. */
function eccFindings(row: DeviceRow): Finding[] {
  const { device, ecc } = row;
  if (ecc === null) return [];
  const suspects = [suspectOf(row)];
  if (ecc.multiBitErrors > 0) {
    const message = `device ${device} has had ${plural(ecc.multiBitErrors, 'multi-bit ECC error')} since it started`;
    const advice = "Drain the node and run the vendor's memory diagnosis. A restart clears this count, not its cause.";
    return [errorFinding('fault', 'ecc-errors', message, advice, suspects)];
  }
  if (ecc.isolatedPages === 0) return [];
  const message = `device ${device} has isolated ${plural(ecc.isolatedPages, 'page')} of memory after ECC errors`;
  if (ecc.isolatedPages < MAX_ISOLATED_PAGES) return [infoFinding('isolated-pages', message)];
  return [errorFinding('fault', 'worn-memory', message, SERVICE_ADVICE, suspects)];
}

function capacityOf(link: PcieLink | null): number {
  return link ? link.speedGTps * link.width : 0;
}

/** Held against the devices beside it, not its own maximum: many hosts' slots are slower than the card. */
function pcieFindings(row: DeviceRow, rows: readonly DeviceRow[]): Finding[] {
  const { pcie } = row;
  const siblings = rows.filter(({ node, name }) => node === row.node && name === row.name);
  const better = siblings.filter((sibling) => capacityOf(sibling.pcie) > capacityOf(pcie));
  const usual = better[0]?.pcie;
  if (!pcie || !usual || better.length * 2 < siblings.length) return [];
  const [own, others] = [pcie, usual].map(({ speedGTps, width }) => `${speedGTps} GT/s x${width}`);
  const message = `the PCIe link of device ${row.device} runs at ${own}, where its neighbours have ${others}`;
  const advice = 'Reseat the card or check its slot. To see what it costs:\n  ascend-rt bench copy --direction h2d';
  return [warningFinding('pcie-degraded', message, advice, [suspectOf(row)])];
}

/** Alarms, ECC errors and degraded host links. A reading that is `null` raises nothing. */
export function healthFindings(rows: readonly DeviceRow[]): Finding[] {
  return rows.flatMap((row) => [...alarmFindings(row), ...eccFindings(row), ...pcieFindings(row, rows)]);
}

function isConfined({ inContainer, someWithheld }: Census): boolean {
  return inContainer || someWithheld;
}

/** Device nodes that the driver has no device for. */
export function orphanedNodeIds({ census, physicalIds }: NodeInventory): number[] {
  if (physicalIds === null || physicalIds.includes(null)) return [];
  return census.nodeIds.filter((id) => !physicalIds.includes(id));
}

/** The physical ids that are gone, where the evidence names them. */
function lostPhysicalIds(inventory: NodeInventory, expectedCount: number): number[] {
  const { census, physicalIds } = inventory;
  const orphans = orphanedNodeIds(inventory);
  if (orphans.length > 0) return orphans;
  const present = physicalIds?.every((id) => id !== null) ? physicalIds : census.nodeIds;
  if (present.length === 0) return [];
  const [lowest, highest] = [Math.min(...present), Math.max(...present)];
  const span = highest < expectedCount ? range(expectedCount) : range(highest + 1).slice(lowest);
  const gaps = span.filter((id) => !present.includes(id));
  // A container's gaps may also be cards that it was never given.
  const lostCount = expectedCount - (isConfined(census) ? (census.busCount ?? present.length) : present.length);
  return gaps.length === lostCount ? gaps : [];
}

/** Fewer devices than expected is a `fault` when one dropped off the bus, and `environment` when none did. */
export function missingDeviceFindings(inventory: NodeInventory, expectedCount: number): Finding[] {
  const { node, visibleCount, census, physicalIds } = inventory;
  if (visibleCount >= expectedCount) return [];
  const counted = `found ${plural(visibleCount, 'device')} where ${expectedCount} were expected`;
  const listedCount = physicalIds?.length ?? census.nodeIds.length;
  const hasOrphans = orphanedNodeIds(inventory).length > 0;
  if (listedCount > visibleCount && listedCount >= expectedCount && physicalIds !== null) {
    const message = `${counted}: ASCEND_RT_VISIBLE_DEVICES hides the others`;
    const advice = 'Expect fewer, or show them all:\n  unset ASCEND_RT_VISIBLE_DEVICES';
    return [errorFinding('environment', 'too-few-devices', message, advice)];
  }
  const busIsWhole = (census.busCount ?? expectedCount) >= expectedCount;
  if (isConfined(census) && busIsWhole && !hasOrphans && census.nodeIds.length < expectedCount) {
    const message = `${counted}: this job was given only physical devices ${formatIdList(census.nodeIds)}`;
    return [errorFinding('environment', 'too-few-devices', message, 'Request more for it, or expect fewer.')];
  }
  const lost = lostPhysicalIds(inventory, expectedCount);
  const shifts = physicalIds?.some((id) => id !== null && id > Math.min(...lost)) ?? true;
  const fate = shifts || hasOrphans ? 'dropped out, which shifts the ids after it' : 'dropped out, or was never there';
  const which = lost.length > 0 ? `: physical ${formatIdList(lost)} ${fate}` : '';
  const suspects = lost.length > 0 ? lost.map((physicalId) => ({ node, device: null, physicalId })) : [{ node }];
  const advice = `${SERVICE_ADVICE} The host's bus shows which are left:\n  lspci -d 19e5:`;
  return [errorFinding('fault', 'device-missing', counted + which, advice, suspects)];
}
