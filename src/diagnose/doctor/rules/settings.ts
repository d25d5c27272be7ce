import { socFamily } from '../../../catalog/socs.ts';
import { itemAt } from '../../../report/collections.ts';
import { errorFinding, type Finding, warningFinding } from '../../../report/findings.ts';
import { range } from '../../../report/id-lists.ts';
import { shellQuote } from '../../../report/text.ts';
import { HCCL_VARIABLES, OTHER_VARIABLES } from '../hccl-variables.ts';
import { type NodeFacts, type Rule, socOf, thenType } from '../rule.ts';

const KNOWN_NAMES = [...Object.keys(HCCL_VARIABLES), ...OTHER_VARIABLES];
/** Further off than this, a name is more likely new, or another program's, than misspelt. */
const MAX_TYPOS = 2;

function badValue(message: string, name: string): Finding {
  const advice = thenType('Correct it, or go back to the default:', `unset ${name}`);
  return errorFinding('environment', 'hccl-bad-value', `${message}; HCCL refuses to start, with EI0001`, advice);
}

function valuesInRange(facts: NodeFacts): Finding[] {
  const family = socFamily(socOf(facts));
  return Object.entries(facts.settings).flatMap(([name, value]) => {
    const check = HCCL_VARIABLES[name];
    if (!check || value === '' || check.accepts(value, family)) return [];
    const message = `${name} is ${shellQuote(value)}, but must be ${check.wanted}`;
    if (!check.lenient || family === '950') return [badValue(message, name)];
    return [
      warningFinding('hccl-value-ignored', `${message}; HCCL ignores it`, thenType('Correct it, or:', `unset ${name}`)),
    ];
  });
}

function valuesAgree(facts: NodeFacts): Finding[] {
  const { settings } = facts;
  const { HCCL_INTRA_PCIE_ENABLE: pcie, HCCL_INTRA_ROCE_ENABLE: roce } = settings;
  const findings: Finding[] = [];
  if (pcie === '1' && roce === '1') {
    findings.push(badValue('HCCL_INTRA_PCIE_ENABLE and HCCL_INTRA_ROCE_ENABLE are both 1', 'HCCL_INTRA_PCIE_ENABLE'));
  }
  // The manual forbids this for these two chips only.
  const choosesLink = ['910a', 'a2'].includes(socFamily(socOf(facts)) ?? '');
  const isLoneZero = (pcie === '0' && !roce) || (roce === '0' && !pcie);
  if (choosesLink && isLoneZero) {
    const name = pcie ? 'HCCL_INTRA_PCIE_ENABLE' : 'HCCL_INTRA_ROCE_ENABLE';
    findings.push(badValue(`${name} is 0 while its counterpart is unset`, name));
  }
  if (settings.HCCL_WHITELIST_DISABLE === '0' && !settings.HCCL_WHITELIST_FILE) {
    findings.push(badValue('HCCL_WHITELIST_DISABLE is 0 without an HCCL_WHITELIST_FILE', 'HCCL_WHITELIST_DISABLE'));
  }
  return findings;
}

function editDistance(a: string, b: string): number {
  let previous = range(b.length + 1);
  for (const [row, letter] of [...a].entries()) {
    const current = [row + 1];
    for (const [column, other] of [...b].entries()) {
      const replaced = itemAt(previous, column) + (letter === other ? 0 : 1);
      current.push(Math.min(replaced, itemAt(previous, column + 1) + 1, itemAt(current, column) + 1));
    }
    previous = current;
  }
  return itemAt(previous, b.length);
}

function nameMeantBy(name: string): string | undefined {
  const bare = (text: string): string => text.toUpperCase().replaceAll('_', '');
  const near = KNOWN_NAMES.filter((known) => Math.abs(bare(known).length - bare(name).length) <= MAX_TYPOS);
  const scored = near.map((known) => ({ known, typos: editDistance(bare(name), bare(known)) }));
  return scored.filter(({ typos }) => typos <= MAX_TYPOS).sort((a, b) => a.typos - b.typos)[0]?.known;
}

function namesSpeltRight({ settings }: NodeFacts): Finding[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    const meant = KNOWN_NAMES.includes(name) ? undefined : nameMeantBy(name);
    if (meant === undefined) return [];
    const advice = thenType('If so:', `export ${meant}=${shellQuote(value)}`);
    return [warningFinding('misspelt-variable', `nothing reads ${name}; it may be meant as ${meant}`, advice)];
  });
}

/** Levels run from 0 (debug) to 4 (off), and the default is 3 (error). */
const SLOW_SETTINGS: [name: string, value: RegExp, effect: string][] = [
  ['ASCEND_GLOBAL_LOG_LEVEL', /^[012]$/, 'logs more than errors'],
  ['ASCEND_MODULE_LOG_LEVEL', /=[012](:|$)/, 'logs more than errors'],
  ['ASCEND_LOG_SYNC_SAVE', /^1$/, 'waits for each log line to be written'],
  ['HCCL_ENTRY_LOG_ENABLE', /^1$/, 'logs every collective'],
  ['ASCEND_LAUNCH_BLOCKING', /^1$/, 'makes PyTorch wait for every operator'],
];

function noDebuggingLeftOn({ settings }: NodeFacts): Finding[] {
  return SLOW_SETTINGS.filter(([name, value]) => value.test(settings[name] ?? '')).map(([name, , effect]) => {
    const message = `${name}=${shellQuote(settings[name] ?? '')} ${effect}, which slows a job`;
    return warningFinding('slow-setting', message, thenType('Unless you are debugging:', `unset ${name}`));
  });
}

export const SETTING_RULES: Rule[] = [valuesInRange, valuesAgree, namesSpeltRight, noDebuggingLeftOn];
