import { figuresOf, isRate } from '../../model/figures.ts';
import type { Machine } from '../../model/machine.ts';
import { rowKey } from '../../report/rows/common.ts';
import type { FigureRow } from '../../report/rows/prediction.ts';

/** The figures at `paths`, with their sources, and with what they were in `before`. */
export function figureRows(machine: Machine, paths: readonly string[], before?: Machine): FigureRow[] {
  const previous = before && figuresOf(before);
  return [...figuresOf(machine)]
    .filter(([name]) => paths.includes(name))
    .map(([name, figure]) => ({
      kind: 'figure',
      key: rowKey('figure', { name }),
      name,
      ...figure,
      unit: isRate(name) ? 'GB/s' : 'us',
      previous: previous?.get(name)?.value,
    }));
}
