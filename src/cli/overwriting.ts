import { existsSync, statSync } from 'node:fs';
import type { GlobalOptions } from '../commands/shared/global-options.ts';
import { usageError } from '../report/errors.ts';
import type { Invocation } from './parse.ts';

/** The same for every path to one file. */
function identityOf(path: unknown): string | undefined {
  if (typeof path !== 'string' || !existsSync(path)) return undefined;
  const { dev, ino } = statSync(path);
  return `${dev}:${ino}`;
}

/** A report is written also when the run fails, so an input that was its destination would be lost either way. */
export function refuseOverwriting({ outputs, machine }: GlobalOptions, { args, flags }: Invocation): void {
  const inputs = [...args, flags.baseline, flags.reference, flags.rankTable, machine];
  const read = new Set(inputs.flatMap((path) => identityOf(path) ?? []));
  const clash = outputs.find((path) => read.has(identityOf(path) ?? ''));
  if (clash) throw usageError(`--output would replace ${clash}, which this command reads`, 'Choose another name.');
}
