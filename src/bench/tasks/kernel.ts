import { sum } from '../../report/collections.ts';
import { usageError } from '../../report/errors.ts';
import { formatBytes } from '../../report/units.ts';
import { isOnInstructionSimulator } from '../../runtime/ascend/instruction-simulator.ts';
import { KernelBinary } from '../../runtime/ascend/kernel.ts';
import type { Batch, Device, Stream } from '../../runtime/backend.ts';
import { tracedOn } from '../../runtime/trace/tracer.ts';
import type { Change } from '../kernel/guarded-buffer.ts';
import { buffersOf, type KernelPlan } from '../kernel/plan.ts';
import { type BufferState, Rig } from '../kernel/rig.ts';
import { type KernelTimes, timeKernel } from '../kernel/timing.ts';
import { Sampler, type SamplingPlan } from '../sampling.ts';
import type { Workbench } from '../workbench.ts';

const KEPT_AS = 'kernel';
/** A kernel that takes this long is timed launch by launch, since batches would only multiply the wait. */
const SLOW_LAUNCH_MS = 50;

interface Loaded extends Disposable {
  plan: KernelPlan;
  rig: Rig;
  stream: Stream;
  launch: Batch;
  firstLaunchMs: number;
}

function loadedIn(workbench: Workbench): Loaded {
  const loaded = workbench.find<Loaded>(KEPT_AS);
  if (!loaded) throw new Error('no kernel is loaded');
  return loaded;
}

/** To be asked once the runtime has started. */
export function onInstructionSimulator(): boolean {
  return isOnInstructionSimulator();
}

/** Failing to allocate counts as busy, but no wait makes room for more than the device has. */
function requireRoom(device: Device, { args }: KernelPlan): void {
  const neededBytes = sum(buffersOf(args).map(({ bytes }) => bytes));
  const totalBytes = device.memoryInfo()?.totalBytes ?? neededBytes;
  if (neededBytes <= totalBytes) return;
  const message = `the buffers need ${formatBytes(neededBytes)}, and the device has ${formatBytes(totalBytes)}`;
  throw usageError(message, 'Lower --workspace or the size of an output.');
}

/** Loads the kernel and uploads its inputs. */
export function load(workbench: Workbench, { device: id, plan }: { device: number; plan: KernelPlan }): void {
  const { name, tilingKey, blocks } = plan;
  const device = workbench.device(id);
  requireRoom(device, plan);
  const binary = new KernelBinary(device, plan.binary);
  const kernel = binary.find(tilingKey === null ? name : BigInt(tilingKey));
  const rig = new Rig(device, plan.args);
  const stream = device.createStream();
  const work = { category: 'kernel', name, details: { blocks } } as const;
  const launch = tracedOn(stream, work, binary.prepare(kernel, blocks, rig.args, stream));
  const release = (): void => {
    for (const owned of [stream, binary, rig]) owned[Symbol.dispose]();
  };
  workbench.keep<Loaded>(KEPT_AS, { plan, rig, stream, launch, firstLaunchMs: 0, [Symbol.dispose]: release });
}

export function launchOnce(workbench: Workbench): void {
  const loaded = loadedIn(workbench);
  const startedMs = performance.now();
  loaded.launch(1);
  loaded.stream.synchronize();
  loaded.firstLaunchMs = performance.now() - startedMs;
}

export function inspect(workbench: Workbench, { saveOutputs }: { saveOutputs: boolean }): BufferState[] {
  return loadedIn(workbench).rig.inspect(saveOutputs);
}

export function time(workbench: Workbench, sampling: SamplingPlan): KernelTimes {
  const { plan, stream, launch, firstLaunchMs } = loadedIn(workbench);
  const bytes = sum(buffersOf(plan.args).map((buffer) => buffer.bytes));
  const sampler = new Sampler(firstLaunchMs > SLOW_LAUNCH_MS ? Number.POSITIVE_INFINITY : bytes, sampling);
  return timeKernel(stream, launch, sampler);
}

export function strayWrites(workbench: Workbench): Change[][] {
  return loadedIn(workbench).rig.strayWrites();
}
