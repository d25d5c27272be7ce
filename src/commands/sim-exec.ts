import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { locateInstall, workerEnvironment } from '../install/locate.ts';
import { DEFAULT_MACHINE, loadMachine } from '../model/machines.ts';
import { fileProblem, usageError } from '../report/errors.ts';
import { parseInteger } from '../report/units.ts';
import { parseFault } from '../sim/faults.ts';
import { prepareSimulation } from '../sim/simulation.ts';
import type { CommandDefinition } from './shared/command.ts';
import { flag } from './shared/flags.ts';
import type { GlobalOptions } from './shared/global-options.ts';

interface Flags {
  node?: number;
}

const MAX_NODE = 65_535;
const SIGNAL_EXIT_BASE = 128;

async function simulatedEnvironment(global: GlobalOptions, node: number): Promise<NodeJS.ProcessEnv> {
  const { root, env } = await prepareSimulation({
    machine: loadMachine(global.machine ?? DEFAULT_MACHINE),
    cann: global.simCann ?? '9',
    faults: global.faults.map(parseFault),
    node,
  });
  const host = { root, env: process.env };
  return { ...process.env, ...env, ...workerEnvironment(host, locateInstall(host)), ASCEND_RT_ROOT: root };
}

/** Returns its exit status as a shell would give it. */
async function runProgram(program: string, args: string[], env: NodeJS.ProcessEnv, stop: AbortSignal): Promise<number> {
  const child = spawn(program, args, { env, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  stop.addEventListener('abort', () => child.kill());
  const [code, signal] = (await once(child, 'exit').catch((error) => {
    throw usageError(`cannot run ${program}: ${fileProblem(error)}`, 'Give its path, or put its folder on PATH.');
  })) as [number | null, NodeJS.Signals];
  return code ?? SIGNAL_EXIT_BASE + constants.signals[signal];
}

export const command: CommandDefinition<Flags> = {
  uses: 'simulator',
  handlesSignals: true,

  configure(parser): void {
    parser
      .description('Run any AscendCL program on the simulator. Its output and exit status pass through.')
      .argument('<program...>', 'the program and its arguments, after --')
      .addOption(
        flag('--node <number>', 'which node of a job to be (default: 0)', (text) => parseInteger(text, 0, MAX_NODE)),
      );
  },

  examples: (name) => [
    `${name} -- ./my_acl_program`,
    `${name} --machine a3 -- mpirun -n 16 all_reduce_test -b 8K -e 1M -f 2`,
    `${name} --fault corrupt:device=3 -- ./my_health_check.sh`,
  ],

  async run(context, { node = 0 }, [program = '', ...args]): Promise<void> {
    const env = await simulatedEnvironment(context.global, node);
    context.report.simulated = true;
    context.endWithoutReport(await runProgram(program, args, env, context.signal));
  },
};
