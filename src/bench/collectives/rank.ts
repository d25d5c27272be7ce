import { whyUnsupported } from '../../catalog/collective-support.ts';
import type { Backend, Batch, Communicator, Device, DeviceBuffer, Meeting, Stream } from '../../runtime/backend.ts';
import { createTimer, type Timer } from '../../runtime/timer.ts';
import { CollectiveBuffers } from './buffers.ts';
import { type BufferSizes, type CallSpec, countBetween } from './shapes.ts';

const LEAD_IN = { collective: 'allreduce', dataType: 'fp32', op: 'sum', count: 8, root: 0, shift: 0 } as const;
const LEAD_IN_BYTES = 1024;

/** One rank of a group, inside its worker. It decides nothing: the coordinator says what to run, and how often. */
export class Rank implements Disposable {
  readonly communicator: Communicator;
  private readonly stream: Stream;
  private readonly timer: Timer;
  private readonly leadInBuffer: DeviceBuffer | undefined;
  private readonly leadIn: Batch | undefined;
  private allocated: CollectiveBuffers | undefined;

  constructor(
    backend: Backend,
    private readonly device: Device,
    meeting: Meeting,
    private readonly rank: number,
    ranks: number,
  ) {
    // First, because on a 310P a communicator must come before any allocation.
    this.communicator = device.joinCommunicator(meeting, rank, ranks);
    this.stream = device.createStream();
    this.timer = createTimer(this.stream, backend.info.capabilities.clock);
    if (ranks === 1 || whyUnsupported(backend.collectiveSupport(), { ...LEAD_IN, ranks, nodes: 1 })) return;
    this.leadInBuffer = device.allocate(LEAD_IN_BYTES);
    const send = this.leadInBuffer.address;
    device.fill(send, 0, LEAD_IN_BYTES);
    const recv = send + BigInt(LEAD_IN_BYTES / 2);
    this.leadIn = this.communicator.prepare({ ...LEAD_IN, send, recv, countBetween: () => 0 }, this.stream);
  }

  get buffers(): CollectiveBuffers {
    if (!this.allocated) throw new Error('no buffers have been allocated');
    return this.allocated;
  }

  allocate(sizes: BufferSizes): void {
    this.allocated?.[Symbol.dispose]();
    this.allocated = new CollectiveBuffers(this.device, this.rank, sizes);
  }

  run(spec: CallSpec, calls: number): void {
    this.prepare(spec)(calls);
    this.stream.synchronize();
  }

  /** The time of each batch. With `held`, nothing starts until all is queued, so the host's speed does not count. */
  time(spec: CallSpec, batches: readonly number[], held: boolean): number[] {
    const batch = this.prepare(spec);
    this.timer.reserve(batches.length + 1);
    {
      using _hold = held ? this.stream.hold() : undefined;
      // No rank leaves this before the last has entered it, so their different starts stay out of the first sample.
      this.leadIn?.(1);
      this.timer.mark();
      for (const calls of batches) {
        batch(calls);
        this.timer.mark();
      }
    }
    return this.timer.finish();
  }

  [Symbol.dispose](): void {
    // The vendor's order. The stream is idle, as every task that uses it ends by waiting for it.
    const owned = [this.communicator, this.allocated, this.leadInBuffer, this.timer, this.stream];
    for (const resource of owned) resource?.[Symbol.dispose]();
  }

  private prepare(spec: CallSpec): Batch {
    const { collective, count, dataType, op, root = 0, shift = 1 } = spec;
    const { send, recv } = this.buffers.layoutOf(spec);
    const between = (from: number, to: number): number => countBetween(spec, from, to);
    const call = { collective, count, dataType, op, root, shift, send, recv, countBetween: between };
    return this.communicator.prepare(call, this.stream);
  }
}
