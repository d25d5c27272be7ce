import type { SamplingPlan } from '../bench/sampling.ts';
import { isSameFile } from '../formats/atomic-file.ts';
import { chooseDevices } from '../jobs/devices.ts';
import type { Session } from '../jobs/session.ts';
import { findingsOf, usageError } from '../report/errors.ts';
import { infoFinding, statusOf } from '../report/findings.ts';
import { formatDuration, parseSize } from '../report/units.ts';
import { announcesInstructionSimulator } from '../runtime/ascend/instruction-simulator.ts';
import { parseWholeNumber } from './kernel/arguments.ts';
import { type KernelFlags, pathsAround, planKernel } from './kernel/plan.ts';
import { kernelTasks, runKernel } from './kernel/run.ts';
import type { CommandDefinition, Context } from './shared/command.ts';
import { flag, integer, repeatable } from './shared/flags.ts';
import { openSession } from './shared/session.ts';

/** A task has 16 bits for it. */
const MAX_BLOCKS = 65_535;
const MAX_LAUNCHES = 1_000_000;
/** CANN's own simulator takes minutes over a kernel that runs for microseconds. */
const INSTRUCTION_SIMULATOR_PATIENCE = 20;
/** The runtime takes a timeout as a 32-bit count. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

interface Flags extends KernelFlags {
  iters?: number;
  warmup_iters?: number;
}

function openPatientSession(context: Context): Promise<Session> {
  const { global, report } = context;
  const timeoutMs = Math.min(MAX_TIMEOUT_MS, global.timeoutMs * INSTRUCTION_SIMULATOR_PATIENCE);
  const message = `this is CANN's instruction-level simulator: times are not hardware's, and waits may last ${formatDuration(timeoutMs)}`;
  report.simulated = true;
  report.findings.push(infoFinding('instruction-simulator', message));
  return openSession({ ...context, global: { ...global, timeoutMs } });
}

/** A worker's timeout is fixed when it starts, so finding CANN's simulator loaded in one means starting again. */
async function openKernelSession(context: Context): Promise<{ session: Session; isSlow: boolean }> {
  if (!announcesInstructionSimulator(process.env)) {
    const session = await openSession(context);
    await session.runtime(0);
    const probe = session.spare(0);
    if (!(await probe.run(kernelTasks.onInstructionSimulator, undefined))) return { session, isSlow: false };
    await session.release(probe);
  }
  return { session: await openPatientSession(context), isSlow: true };
}

function samplingFor({ iters, warmup_iters }: Flags, isSlow: boolean): SamplingPlan {
  return isSlow ? { calls: iters ?? 1, warmupCalls: warmup_iters ?? 0 } : { calls: iters, warmupCalls: warmup_iters };
}

export const command: CommandDefinition<Flags> = {
  uses: 'devices',
  configure(definition) {
    const argument =
      'the next argument: in:FILE, out:SIZE[:FILE], inout:FILE[:RESULT], workspace or u32:1024 and the like';
    const options = [
      flag('--blocks <count>', 'how many blocks to launch', integer(1, MAX_BLOCKS)).default(1),
      flag('--arg <spec>', `${argument} (repeatable)`, repeatable),
      flag('--workspace <size>', 'zeroed scratch memory, passed last unless --arg workspace places it', parseSize),
      flag('--tiling-key <key>', 'choose the kernel by its tiling key', (key) => `${parseWholeNumber(key, 64, false)}`),
      flag('--expect <output=file>', 'compare an output with a file (repeatable)', repeatable),
      flag('--tolerance <[output=]type:error>', 'compare as numbers, such as fp16:1e-3 (repeatable)', repeatable),
      flag('-n, --iters <calls>', 'timed launches (default: until the median is steady)', integer(1, MAX_LAUNCHES)),
      flag('-w, --warmup_iters <calls>', 'untimed launches before them (default: one batch)', integer(0, MAX_LAUNCHES)),
    ];
    definition
      .argument('<file>', 'an Ascend C kernel built for this SoC or, with --sim, a shared object built for the host')
      .option('--name <name>', "the kernel's symbol");
    for (const option of options) definition.addOption(option);
  },
  examples: (name) => [
    `${name} add.o --name add --blocks 8 --arg in:x.bin --arg in:y.bin --arg out:4K:z.bin --arg u32:1024 \\\n` +
      '      --expect z.bin=golden.bin --tolerance fp32:1e-6',
  ],
  usesFile: (path, flags, [binary = '']) => pathsAround(binary, flags).some((used) => isSameFile(used, path)),
  async run(context, flags, [binary = '']) {
    const { global, report } = context;
    if (global.plugin !== undefined)
      throw usageError('a plugin cannot launch a prebuilt kernel', 'Leave out --plugin.');
    const plan = planKernel(binary, flags);
    const { session, isSlow } = await openKernelSession(context);
    const places = await chooseDevices(session, 0, global.devices ?? [0]);
    for (const [index, place] of places.entries()) {
      context.progress(`running ${plan.name} on device ${place.device}`);
      const run = { plan, place, sampling: samplingFor(flags, isSlow), saveOutputs: index === 0 };
      const earlier = report.findings.length;
      await runKernel(session.worker(place), run, report).catch((error) => report.findings.push(...findingsOf(error)));
      for (const finding of places.length > 1 ? report.findings.slice(earlier) : []) {
        finding.message = `on device ${place.device}, ${finding.message}`;
      }
      if (context.signal.aborted || statusOf(report.findings) === 'usage') return;
    }
  },
};
