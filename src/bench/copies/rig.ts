import { itemAt } from '../../report/collections.ts';
import type { Batch, Capabilities } from '../../runtime/backend.ts';
import { callMonitor } from '../../runtime/call-monitor.ts';
import { Owner } from '../../runtime/owner.ts';
import type { Workbench } from '../workbench.ts';
import type { CopyCheck } from './buffers.ts';
import { createLeg, type Leg } from './leg.ts';
import { type CopySetup, type CopyTiming, timingOf } from './setup.ts';

/** With 20 calls to a batch, far below the depth of a stream's queue, which a held stream must never reach. */
const MAX_BATCHES_AT_ONCE = 8;

/** All that one worker needs to time and check a sweep of copies. */
export class CopyRig implements Disposable {
  private readonly capabilities: Capabilities;
  private readonly legs: Leg[];
  private readonly owner: Owner;
  private batches: Batch[] = [];
  private bytes = 0;
  private held = false;

  constructor(
    workbench: Workbench,
    private readonly setup: CopySetup,
  ) {
    using owner = new Owner();
    this.capabilities = workbench.backend.info.capabilities;
    const { device, peer } = itemAt(setup.paths, 0);
    if (peer !== null) {
      const [near, far] = [workbench.device(device), workbench.device(peer)];
      owner.own(near.enablePeerAccess(peer));
      owner.own(far.enablePeerAccess(device));
    }
    const { clock } = timingOf(setup, setup.maxBytes, this.capabilities);
    this.legs = setup.paths.map((path) => createLeg(workbench, owner, path, setup, clock));
    this.owner = owner.move();
  }

  /** Moves on to a size, with cleared targets: the copies that are timed are the ones that get checked. */
  begin(bytes: number): CopyTiming {
    const timing = timingOf(this.setup, bytes, this.capabilities);
    for (const { buffers } of this.legs) buffers.clearTarget(bytes);
    this.batches = this.legs.map((leg) => leg.prepare(bytes));
    this.bytes = bytes;
    this.held = timing.held;
    return timing;
  }

  /** For each path, the time of each batch. */
  time(batchCalls: readonly number[]): number[][] {
    const timesUs = this.legs.map((): number[] => []);
    for (let first = 0; first < batchCalls.length; first += MAX_BATCHES_AT_ONCE) {
      callMonitor.throwIfCancelled();
      this.queue(batchCalls.slice(first, first + MAX_BATCHES_AT_ONCE));
      for (const [index, { timer }] of this.legs.entries()) itemAt(timesUs, index).push(...timer.finish());
    }
    return timesUs;
  }

  check(): CopyCheck[] {
    return this.legs.map(({ buffers }) => buffers.check(this.bytes));
  }

  [Symbol.dispose](): void {
    this.owner[Symbol.dispose]();
  }

  private queue(batchCalls: readonly number[]): void {
    const { legs, batches } = this;
    for (const { timer } of legs) timer.reserve(batchCalls.length + 1);
    using holds = new Owner();
    if (this.held) for (const { stream } of legs) holds.own(stream.hold());
    for (const { timer } of legs) timer.mark();
    for (const calls of batchCalls) {
      for (const batch of batches) batch(calls);
      for (const { timer } of legs) timer.mark();
    }
  }
}
