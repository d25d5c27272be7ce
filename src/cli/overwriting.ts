import type { GlobalOptions } from '../commands/shared/global-options.ts';
import { isSameFile } from '../formats/atomic-file.ts';
import { usageError } from '../report/errors.ts';
import type { Invocation } from './parse.ts';

/** A report is written also when the run fails, so a file that was its destination would be lost either way. */
export async function refuseOverwriting({ outputs, machine }: GlobalOptions, invocation: Invocation): Promise<void> {
  const { definition, args, flags } = invocation;
  const named = [...(definition.wrapsCommand ? [] : args), flags.baseline, flags.reference, flags.rankTable, machine];
  for (const output of outputs) {
    const isNamed = named.some((path) => typeof path === 'string' && isSameFile(path, output));
    if (isNamed || (await definition.usesFile?.(output, flags, args))) {
      throw usageError(`--output would replace ${output}, which this command uses`, 'Choose another name.');
    }
  }
}
