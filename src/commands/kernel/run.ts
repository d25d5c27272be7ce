import type { BufferArgument, KernelPlan } from '../../bench/kernel/plan.ts';
import { buffersOf } from '../../bench/kernel/plan.ts';
import type { BufferState } from '../../bench/kernel/rig.ts';
import type { KernelTimes } from '../../bench/kernel/timing.ts';
import type { SamplingPlan } from '../../bench/sampling.ts';
import { judgeBuffer, judgeLoadFailure, judgeRunFailure } from '../../diagnose/kernel.ts';
import type { Failure, Place } from '../../jobs/protocol.ts';
import { taskModule } from '../../jobs/task-reference.ts';
import { TaskError, type Worker } from '../../jobs/worker.ts';
import { itemAt, sum } from '../../report/collections.ts';
import { ToolError } from '../../report/errors.ts';
import type { Finding } from '../../report/findings.ts';
import type { Report } from '../../report/report.ts';
import { rowKey } from '../../report/rows/common.ts';
import type { KernelBufferRow, KernelRow } from '../../report/rows/kernel.ts';

export const kernelTasks = taskModule<typeof import('../../bench/tasks/kernel.ts')>('kernel');

export interface KernelRun {
  plan: KernelPlan;
  place: Place;
  sampling: SamplingPlan;
  saveOutputs: boolean;
}

/** Lets `judge` put a task's failure in the kernel's terms. */
async function judged<Value>(task: Promise<Value>, judge: (failure: Failure) => Finding | undefined): Promise<Value> {
  try {
    return await task;
  } catch (error) {
    const finding = error instanceof TaskError ? judge(itemAt(error.failures, 0)) : undefined;
    throw finding ? new ToolError(finding) : error;
  }
}

function bufferRow(place: Place, buffer: BufferArgument, state: BufferState, index: number): KernelBufferRow {
  const { name, role, bytes, expected } = buffer;
  const { strayWrites, inputChange, comparison } = state;
  return {
    kind: 'kernel-buffer',
    key: rowKey('kernel-buffer', { ...place, buffer: index }),
    name,
    ...place,
    role,
    bytes,
    strayBytes: sum(strayWrites.map((change) => change.bytes)),
    dataType: expected?.tolerance?.dataType ?? null,
    wrongElements: role === 'in' ? (inputChange?.bytes ?? 0) : (comparison?.wrongElements ?? null),
    maxError: expected?.tolerance ? (comparison?.maxError ?? null) : null,
  };
}

function kernelRow({ plan, place }: KernelRun, times: KernelTimes, states: BufferState[]): KernelRow {
  const { name, blocks, tilingKey } = plan;
  const bytes = sum(buffersOf(plan.args).map((buffer) => buffer.bytes));
  const compared = states.flatMap(({ comparison }) => comparison?.wrongElements ?? []);
  return {
    kind: 'kernel',
    key: rowKey('kernel', { name, ...place, blocks, tilingKey, bytes }),
    name,
    ...place,
    blocks,
    tilingKey,
    bytes,
    clock: 'device',
    method: 'held-events',
    ...times,
    wrongElements: compared.length > 0 ? sum(compared) : null,
  };
}

/** Checks one launch, and then times more. Whatever was found is reported even if the timing fails. */
export async function runKernel(worker: Worker, run: KernelRun, report: Report): Promise<void> {
  const { plan, place, sampling, saveOutputs } = run;
  const running = <Value>(task: Promise<Value>): Promise<Value> =>
    judged(task, (failure) => judgeRunFailure(plan, failure));
  await judged(worker.run(kernelTasks.load, { device: place.device, plan }), (failure) =>
    judgeLoadFailure(plan, failure),
  );
  await running(worker.run(kernelTasks.launchOnce, undefined));
  const states = await worker.run(kernelTasks.inspect, { saveOutputs });
  try {
    // More launches of a kernel that writes astray could only do more damage.
    if (states.some(({ strayWrites }) => strayWrites.length > 0)) return;
    report.results.push(kernelRow(run, await running(worker.run(kernelTasks.time, sampling)), states));
    const laterStrays = await worker.run(kernelTasks.strayWrites, undefined);
    for (const [index, state] of states.entries()) state.strayWrites = itemAt(laterStrays, index);
  } finally {
    for (const [index, buffer] of buffersOf(plan.args).entries()) {
      report.results.push(bufferRow(place, buffer, itemAt(states, index), index));
      report.findings.push(...judgeBuffer(plan.name, buffer, itemAt(states, index)));
    }
  }
}
