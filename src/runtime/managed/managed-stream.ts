import type { Address, Stream, StreamOptions } from '../backend.ts';
import type { EventPool } from './event-pool.ts';
import { Fifo } from './fifo.ts';
import type { PinnedBlock } from './pinned-block.ts';
import type { Staging } from './staging.ts';

/** What the streams of one device share. */
export interface StreamServices {
  readonly events: EventPool;
  readonly staging: Staging;
  createStream(options?: StreamOptions): ManagedStream;
  forget(stream: ManagedStream): void;
}

/** A stream as a framework uses it: with safe host memory, host callbacks and a secondary stream. */
export class ManagedStream implements Disposable {
  private readonly dueCallbacks = new Fifo<() => void>();
  private secondary: ManagedStream | undefined;

  constructor(
    readonly raw: Stream,
    private readonly services: StreamServices,
    private readonly options?: StreamOptions,
  ) {}

  /** Ordinary memory may be overwritten, and a pinned block released, as soon as this returns. */
  upload(target: Address, source: Uint8Array | PinnedBlock): void {
    if (source instanceof Uint8Array) {
      this.services.staging.upload(this.raw, target, source);
      return;
    }
    this.raw.copy({ direction: 'h2d', target, source: source.address, bytes: source.data.length });
    source.usedBy(this.raw);
  }

  /** `target` holds the data in any later callback, and after `synchronize`. A pinned block may be released at once. */
  download(target: Uint8Array | PinnedBlock, source: Address): void {
    if (target instanceof Uint8Array) {
      this.services.staging.download(this.raw, target, source);
      return;
    }
    this.raw.copy({ direction: 'd2h', target: target.address, source, bytes: target.data.length });
    target.usedBy(this.raw);
  }

  /**
   * Runs the callback on this thread, in `poll` or `synchronize`, after all earlier work and callbacks of the stream.
   * Later work does not wait for it. A runtime's own thread could not call into JavaScript during a blocking wait.
   */
  addCallback(callback: () => void): void {
    this.services.events.whenDone(this.raw, () => this.dueCallbacks.push(callback));
  }

  /** Returns the secondary stream, made on first use. What is queued on it next starts after this stream's work so far. */
  fork(): ManagedStream {
    this.secondary ??= this.services.createStream(this.options);
    this.fence(this, this.secondary);
    return this.secondary;
  }

  /** What is queued on this stream next starts after the secondary stream's work so far. */
  join(): void {
    if (this.secondary) this.fence(this.secondary, this);
  }

  /** Runs the callbacks that are due, the secondary stream's too, without waiting. */
  poll(): void {
    this.secondary?.poll();
    this.services.events.poll(this.raw);
    this.runDueCallbacks();
  }

  /** Waits for this stream, and so for what was joined to it, and runs their callbacks. */
  synchronize(): void {
    this.services.events.synchronize(this.raw);
    this.secondary?.poll();
    this.runDueCallbacks();
  }

  [Symbol.dispose](): void {
    this.services.forget(this);
    this.secondary?.[Symbol.dispose]();
    this.secondary = undefined;
    this.services.events.destroyStream(this.raw);
    this.runDueCallbacks();
  }

  private fence(earlier: ManagedStream, later: ManagedStream): void {
    using event = this.services.events.take();
    event.recordOn(earlier.raw);
    event.awaitOn(later.raw);
  }

  private runDueCallbacks(): void {
    while (this.dueCallbacks.size > 0) this.dueCallbacks.shift()?.();
  }
}
