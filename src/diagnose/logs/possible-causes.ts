import { CAUSES, type CauseId } from '../../catalog/errors/causes.ts';
import type { PossibleCause } from '../../report/rows/explanation.ts';

export function possibleCauses(ids: readonly CauseId[]): PossibleCause[] {
  return ids.map((id) => ({ id, ...CAUSES[id] }));
}
