import { type Benchmark, binary, interleaved, wallMs } from './support/harness.ts';

const ROUNDS = 15;

export const measure: Benchmark = async () => {
  const run = (...args: string[]): number => wallMs(process.execPath, [binary, ...args, '--sim', '--json']);
  // The first run may have to compile the simulator.
  run('devices');
  const { bare, devices, doctor } = await interleaved(ROUNDS, {
    bare: () => wallMs(process.execPath, ['-e', '0']),
    devices: () => run('devices'),
    doctor: () => run('doctor', '--no-open'),
  });
  const beside = (ours: number): string => `${ours.toFixed(0)} ms beside ${bare.toFixed(0)} ms`;
  return [
    {
      name: 'devices --json, to node -e 0',
      detail: beside(devices),
      value: devices / bare,
      unit: 'x',
      target: { atMost: 6 },
    },
    { name: 'doctor --no-open, to node -e 0', detail: beside(doctor), value: doctor / bare, unit: 'x' },
  ];
};
