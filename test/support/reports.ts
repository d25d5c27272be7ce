import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { statusOf } from '../../src/report/findings.ts';
import { sweepKey } from '../../src/report/rows/collective.ts';
import { rowKey } from '../../src/report/rows/common.ts';
import { temporaryFolder } from './cli.ts';

export const PLAIN = { color: false, terminal: false, columns: 100 };

/** Text that means something in each output format, and to a terminal. */
export const HOSTILE = '=1+1</script><img src=x onerror=alert(1)>"\'&nbsp;&amp;]]>|`*\\\n# \x1b[2J\x00\uffff\u202e昇腾';

export function nodeOf(fields = {}) {
  const software = { backend: 'ascend', soc: 'Ascend910B3', cannVersion: '9.1.0', driverVersion: '26.0.rc1' };
  return { node: 0, host: 'host-a', arch: 'arm64', ...software, settings: {}, ...fields };
}

export function reportOf(results, { findings = [], nodes = [nodeOf()], ...fields } = {}) {
  return {
    schemaVersion: 1,
    command: 'bench allreduce',
    status: statusOf(findings),
    simulated: false,
    startedAt: '2026-01-02T03:04:05.000Z',
    durationMs: 1500,
    environment: { tool: 'ascend-rt 0.1.0', nodes },
    options: {},
    results,
    findings,
    ...fields,
  };
}

/** `spread` is the MAD as a share of the median; `null` makes one sample, as an imported log has. */
export function timeOf(median, spread = 0.005) {
  if (spread === null) return { median, mad: null, min: median, max: median, samples: 1 };
  return { median, mad: median * spread, min: median * (1 - 2 * spread), max: median * (1 + 2 * spread), samples: 9 };
}

export function collectiveRow(bytes, timeUs, fields = {}) {
  const sweep = { collective: 'allreduce', ranks: 8, nodes: 1, dataType: 'fp32', op: 'sum', inPlace: false };
  const algBwGBps = bytes / timeUs.median / 1000;
  const figures = { bytes, timeUs, algBwGBps, busBwGBps: algBwGBps * 1.75, wrongElements: 0 };
  const key = sweepKey('collective', sweep, bytes);
  return { kind: 'collective', key, ...sweep, clock: 'device', method: 'events', ...figures, ...fields };
}

/** A doubling sweep from 8 KiB, with each size's time multiplied by its factor. */
export function sweepOf(factors, spread = 0.005, fields = {}) {
  return factors.map((factor, index) => {
    const bytes = 8192 * 2 ** index;
    return collectiveRow(bytes, timeOf((20 + bytes / 70_000) * factor, spread), fields);
  });
}

export function copyRow(device, peer, medianUs) {
  const place = { direction: peer === null ? 'h2d' : 'p2p', node: 0, device, peer, hostMemory: null, bytes: 2 ** 24 };
  const figures = { timeUs: timeOf(medianUs), bandwidthGBps: place.bytes / medianUs / 1000, wrongElements: 0 };
  return { kind: 'copy', key: rowKey('copy', place), ...place, clock: 'device', method: 'events', ...figures };
}

/** Every ordered pair of four devices, with the time that `medianOf` gives. */
export function linkRows(medianOf) {
  const ids = [0, 1, 2, 3];
  return ids.flatMap((from) => ids.filter((to) => to !== from).map((to) => copyRow(from, to, medianOf(from, to))));
}

/** Writes text, or anything else as JSON, to a file that goes when the test ends. */
export function savedFile(content, name = 'report.json') {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  return path;
}

/** What `hccl_test` prints for rows of a size, a time and perhaps a verdict. */
export function hcclTestLog(rows) {
  const lines = rows.map(([bytes, timeUs, verdict = 'success']) => {
    const figures = [
      `${bytes}`.padEnd(17),
      timeUs.toFixed(2).padEnd(14),
      (bytes / timeUs / 1000).toFixed(5).padEnd(20),
    ];
    return [...figures, verdict].join(' | ');
  });
  const banner = 'the minbytes is 8192, maxbytes is 67108864, iters is 20, warmup_iters is 10';
  return [banner, 'data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:', ...lines, ''].join('\n');
}
