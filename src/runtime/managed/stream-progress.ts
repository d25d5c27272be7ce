import type { DeviceEvent, Stream } from '../backend.ts';
import { Fifo } from './fifo.ts';

/** Bookkeeping only: it runs in the middle of other calls, so it must queue no work and wait for none. */
export type Action = () => void;

interface Mark {
  event: DeviceEvent;
  actions: Action[];
}

/**
 * Follows how far one stream has got. A stream keeps its order, so only its oldest record is ever queried, and that
 * record's completion also vouches for the waits and copies before it. The vendor has no query for a wait on an Ex event.
 */
export class StreamProgress {
  private readonly marks = new Fifo<Mark>();
  private unmarked: Action[] = [];

  constructor(readonly stream: Stream) {}

  get isSettled(): boolean {
    return this.marks.size === 0 && this.unmarked.length === 0;
  }

  /** How many actions have no record behind them yet. */
  get unmarkedCount(): number {
    return this.unmarked.length;
  }

  /** Runs the action once the stream is known to have done all that is queued on it now. */
  afterQueuedWork(action: Action): void {
    this.unmarked.push(action);
  }

  /** Takes note of an event that was just recorded on the stream, and that nobody records again until it has passed. */
  noteRecord(event: DeviceEvent): void {
    this.marks.push({ event, actions: this.unmarked });
    this.unmarked = [];
  }

  poll(): void {
    while (this.marks.first?.event.isComplete()) this.passOldest();
  }

  waitForOldest(): void {
    const oldest = this.marks.first;
    if (oldest) {
      oldest.event.synchronize();
      this.passOldest();
    } else {
      this.synchronize();
    }
  }

  synchronize(): void {
    this.stream.synchronize();
    this.passAll();
  }

  /** For a stream that is known to be empty. */
  passAll(): void {
    while (this.marks.size > 0) this.passOldest();
    for (const action of this.unmarked.splice(0)) action();
  }

  private passOldest(): void {
    for (const action of this.marks.shift()?.actions ?? []) action();
  }
}
