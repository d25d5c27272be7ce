import { loadMachine } from '../src/model/machines.ts';
import { prepareSimulation } from '../src/sim/simulation.ts';
import { type Benchmark, binary, interleaved, type Measurement, quietEnvironment, wallMs } from './support/harness.ts';

const ROUNDS = 15;
const TARGET = { atMost: 6 };

export const measure: Benchmark = async () => {
  const simulation = await prepareSimulation({ machine: loadMachine('a2'), cann: '9', faults: [], node: 0 });
  // Found as an install is found on a real host, so that preparing the simulator is not in the time.
  const installed = { ...quietEnvironment, ...simulation.env, ASCEND_RT_ROOT: simulation.root };
  const run = (args: string[], env = quietEnvironment): number =>
    wallMs(process.execPath, [binary, ...args, '--json'], env);
  const times = await interleaved(ROUNDS, {
    bare: () => wallMs(process.execPath, ['-e', '0']),
    devices: () => run(['devices'], installed),
    simulated: () => run(['devices', '--sim']),
    doctor: () => run(['doctor', '--no-open'], installed),
  });
  const ratio = (command: string, ms: number): Measurement => ({
    name: `${command}, to node -e 0`,
    detail: `${ms.toFixed(0)} ms beside ${times.bare.toFixed(0)} ms`,
    value: ms / times.bare,
    unit: 'x',
  });
  return [
    { ...ratio('devices --json', times.devices), target: TARGET },
    { ...ratio('devices --json --sim', times.simulated), target: TARGET },
    ratio('doctor --no-open --json', times.doctor),
  ];
};
