import { type Benchmark, binary, interleaved, wallMs } from './support/harness.ts';

const ROUNDS = 7;

export const measure: Benchmark = async () => {
  const predictMs = (ranks: number): number =>
    wallMs(process.execPath, [binary, 'model', 'predict', 'all', '--ranks', String(ranks), '-e', '1G', '--json']);
  const { few, many } = await interleaved(ROUNDS, { few: () => predictMs(8), many: () => predictMs(100_000) });
  const detail = `${many.toFixed(0)} ms beside ${few.toFixed(0)} ms`;
  return [{ name: 'model predict, 100,000 ranks to 8', detail, value: many / few, unit: 'x', target: { atMost: 1.5 } }];
};
