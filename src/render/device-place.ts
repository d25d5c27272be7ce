import type { Report } from '../report/report.ts';

/** A device's id, with its node's in front when the run had several. */
export function devicePlace({ node, device }: { node: number; device: number }, report: Report): string {
  return report.environment.nodes.length > 1 ? `${node}/${device}` : String(device);
}
