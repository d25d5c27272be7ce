import { usageError } from '../report/errors.ts';
import { parseInteger, parsePercent, parsePositiveNumber, parseSize } from '../report/units.ts';

const MAX_ID = 65_535;
const MAX_DELAY_MS = 24 * 3_600_000;
/** Beyond this a sample could take no time at all. */
const MAX_JITTER_PERCENT = 50;

function parseCode(text: string): number {
  const code = /^-?\d{1,9}$/.test(text) ? Number(text) : 0;
  if (code === 0) throw usageError(`"${text}" is not a return code other than 0`);
  return code;
}

function parseStage(text: string): 'input' | 'output' {
  if (text !== 'input' && text !== 'output') throw usageError(`"${text}" is not input or output`);
  return text;
}

function parseJitterPercent(text: string): number {
  const percent = parsePercent(text);
  if (percent > MAX_JITTER_PERCENT) throw usageError(`"${text}" is more than ${MAX_JITTER_PERCENT}%`);
  return percent;
}

const KEY_PARSERS = {
  device: (text: string): number => parseInteger(text, 0, MAX_ID),
  peer: (text: string): number => parseInteger(text, 0, MAX_ID),
  node: (text: string): number => parseInteger(text, 0, MAX_ID),
  after: (text: string): number => parseInteger(text, 0, Number.MAX_SAFE_INTEGER),
  seed: (text: string): number => parseInteger(text, 0, Number.MAX_SAFE_INTEGER),
  ms: (text: string): number => parseInteger(text, 1, MAX_DELAY_MS),
  call: (text: string): string => text,
  code: parseCode,
  stage: parseStage,
  bytes: parseSize,
  factor: parsePositiveNumber,
  percent: parseJitterPercent,
};
type Key = keyof typeof KEY_PARSERS;

const COMMON_KEYS: Key[] = ['device', 'node', 'after'];

const KINDS = {
  corrupt: { takes: ['stage', 'call'] },
  nan: { takes: ['stage', 'call'] },
  error: { needs: ['call'], takes: ['code'] },
  hang: { needs: ['call'] },
  crash: { needs: ['call'] },
  delay: { needs: ['call', 'ms'] },
  stall: {},
  'stuck-bit': {},
  ecc: {},
  missing: {},
  silent: {},
  misroute: {},
  'early-event': {},
  busy: { takes: ['ms'] },
  'held-memory': { needs: ['bytes'], takes: ['ms'] },
  'slow-link': { needs: ['factor'], takes: ['peer'] },
  'slow-host-link': { needs: ['factor'] },
  'slow-nic': { needs: ['factor'] },
  jitter: { needs: ['percent'], takes: ['seed'] },
  chatter: {},
} satisfies Record<string, KindKeys>;

interface KindKeys {
  needs?: Key[];
  takes?: Key[];
}

export type FaultKind = keyof typeof KINDS;

/** Devices are physical ids. Without `device` a fault is on all devices, and without `node` on all nodes. */
export type Fault = { kind: FaultKind; spec: string } & { [Name in Key]?: ReturnType<(typeof KEY_PARSERS)[Name]> };

export function faultError(spec: string, problem: string, advice: string | null = null): Error {
  return usageError(`--fault ${spec}: ${problem}`, advice);
}

function parseSetting(fault: Fault, setting: string, allowed: Key[]): Partial<Fault> {
  const [name = '', text, ...extra] = setting.split('=').map((part) => part.trim());
  if (!text || extra.length > 0) throw faultError(fault.spec, `"${setting}" is not key=value`);
  const key = allowed.find((candidate) => candidate === name.toLowerCase());
  if (!key) throw faultError(fault.spec, `${fault.kind} has no key "${name}"`, `It takes ${allowed.join(', ')}.`);
  if (key in fault) throw faultError(fault.spec, `${key} is given twice`, 'Give --fault once for each value.');
  try {
    return { [key]: KEY_PARSERS[key](text) };
  } catch (error) {
    throw faultError(fault.spec, `${key}: ${(error as Error).message}`);
  }
}

/** Reads `KIND:key=value,...`. Whether its device and call exist is checked when the simulation is prepared. */
export function parseFault(spec: string): Fault {
  const [head = '', ...rest] = spec.split(':');
  const kinds = Object.keys(KINDS) as FaultKind[];
  const kind = kinds.find((candidate) => candidate === head.trim().toLowerCase());
  if (!kind) throw faultError(spec, `"${head}" is not a kind of fault`, `Choose one of ${kinds.join(', ')}.`);

  const { needs = [], takes = [] }: KindKeys = KINDS[kind];
  const fault: Fault = { kind, spec };
  const settings = rest.join(':').split(',');
  for (const setting of settings.filter((text) => text.trim() !== '')) {
    Object.assign(fault, parseSetting(fault, setting, [...needs, ...takes, ...COMMON_KEYS]));
  }
  const lacking = needs.filter((key) => !(key in fault));
  if (lacking.length > 0) throw faultError(spec, `${kind} needs ${lacking.map((key) => `${key}=`).join(' and ')}`);
  if (fault.peer !== undefined && fault.peer === fault.device) throw faultError(spec, 'a link has two different ends');
  if (kind === 'missing' && fault.after !== undefined) throw faultError(spec, 'a device is missing from the start');
  return fault;
}
