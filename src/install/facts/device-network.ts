import { join } from 'node:path';
import { parseSettings } from '../../formats/version-file.ts';
import { below, type Host, readSystemFile, statOf } from '../host.ts';
import { type Install, workerEnvironment } from '../locate.ts';
import { outputOf } from './run-program.ts';

export const HCCN_CONF = '/etc/hccn.conf';
export const ROOT_INFO_FILE = '/etc/hccl_rootInfo.json';

/** What /etc/hccn.conf says, by physical id. */
export interface HccnConf {
  addresses: Record<number, string>;
  /** The address that each device probes, where one was set. */
  probeTargets: Record<number, string>;
}

/** What `hccn_tool` says of a device's RoCE port. */
export interface RocePort {
  physicalId: number;
  linkUp: boolean | null;
  tls: boolean | null;
  /** How long ago each recorded loss of the link was. */
  hoursSinceLinkDowns: number[];
}

export interface DeviceNetworkFacts {
  conf: HccnConf | null;
  hasRootInfoFile: boolean;
  /** `null` when `hccn_tool` is not there, as in most containers, or was not asked. */
  ports: RocePort[] | null;
}

const HOUR_MS = 3_600_000;

function readConf(host: Host): HccnConf | null {
  const text = readSystemFile(below(host, HCCN_CONF));
  if (text === null) return null;
  const settings = [...parseSettings(text)];
  const byId = (pattern: RegExp): Record<number, string> => {
    const entries = settings.map(([name, value]) => [pattern.exec(name)?.[1], value]);
    return Object.fromEntries(entries.filter(([id, value]) => id !== undefined && value !== ''));
  };
  return { addresses: byId(/^address_(\d+)$/), probeTargets: byId(/^netdetect_(\d+)$/) };
}

/** The times are on the device's clock, so they are measured from the "current time" that comes with them. */
function hoursSinceLinkDowns(history: string): number[] {
  const nowMs = Date.parse(/current time *:(.*)/.exec(history)?.[1] ?? '');
  const downs = history.split('\n').filter((line) => line.trimEnd().endsWith('LINK DOWN'));
  const timesMs = downs.map((line) => Date.parse(line.slice(line.indexOf(']') + 1, line.indexOf('LINK DOWN'))));
  return timesMs.map((timeMs) => (nowMs - timeMs) / HOUR_MS).filter((hours) => hours >= 0);
}

async function readPort(
  tool: string,
  physicalId: number,
  env: NodeJS.ProcessEnv,
  deadline: AbortSignal,
): Promise<RocePort> {
  const answers: string[] = [];
  for (const query of ['-link', '-tls', '-link_stat']) {
    const answer = await outputOf(tool, ['-i', String(physicalId), query, '-g'], env, deadline);
    if (answer === null) break;
    answers.push(answer);
  }
  const [link = '', tls = '', history = ''] = answers;
  const state = /link status: *(UP|DOWN)/i.exec(link)?.[1];
  const tlsSwitch = /tls switch\[([01])\]/.exec(tls)?.[1];
  return {
    physicalId,
    linkUp: state === undefined ? null : state.toUpperCase() === 'UP',
    tls: tlsSwitch === undefined ? null : tlsSwitch === '1',
    hoursSinceLinkDowns: hoursSinceLinkDowns(history),
  };
}

/** Only queries (`-g`), and only about `physicalIds`; an empty list leaves `hccn_tool` alone. */
export async function gatherDeviceNetwork(
  host: Host,
  install: Install,
  physicalIds: number[],
  deadline: AbortSignal,
): Promise<DeviceNetworkFacts> {
  const files = { conf: readConf(host), hasRootInfoFile: statOf(below(host, ROOT_INFO_FILE))?.isFile() ?? false };
  const tool = install.driver && join(install.driver.directory, 'tools/hccn_tool');
  if (!tool || physicalIds.length === 0 || !statOf(tool)?.isFile()) return { ...files, ports: null };
  const env = { ...host.env, ...workerEnvironment(host, install) };
  return { ...files, ports: await Promise.all(physicalIds.map((id) => readPort(tool, id, env, deadline))) };
}
