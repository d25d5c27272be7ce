import type { Outcome } from '../../report/rows/test.ts';
import type { Tone, View } from '../section.ts';

const TONES: Record<Outcome, Tone> = {
  passed: 'good',
  failed: 'bad',
  unavailable: 'warn',
  'not-applicable': 'dim',
};

export const view: View<'test'> = (rows) => [
  {
    title: 'Tests',
    columns: [{ header: 'test' }, { header: 'outcome' }, { header: 'detail', wrap: true }],
    rows: rows.map(({ name, outcome, reason }) => [name, { text: outcome, tone: TONES[outcome] }, reason ?? '']),
  },
];
