import type { Address, Batch, Copy, DeviceEvent, Stream } from '../backend.ts';
import { prepareQueuedCopy } from './copies.ts';
import type { PluginDevice } from './device.ts';
import { wordFrom } from './native.ts';
import { checkIfPresent } from './runtime.ts';
import { isFinished } from './statuses.ts';

export class PluginEvent implements DeviceEvent {
  /** Still the marker when the plugin wrote none; Paddle too passes on whatever was there. */
  readonly handle: Address;
  /** Paddle never shows a plugin an event that was not recorded, and some plugins exit when they see one. */
  recorded = false;
  private readonly release: () => void;

  constructor(private readonly device: PluginDevice) {
    this.handle = wordFrom((output) => device.slots.check('create_event', device.handle, output));
    this.release = device.resources.own('event', () => device.slots.check('destroy_event', device.handle, this.handle));
  }

  isComplete(): boolean {
    const { device, handle } = this;
    if (this.recorded && device.plugin.has('query_event')) {
      return isFinished('query_event', device.slots.invoke('query_event', device.handle, handle));
    }
    this.synchronize();
    return true;
  }

  synchronize(): void {
    const { device, handle } = this;
    if (!this.recorded) return;
    device.runtime.abandonOnFailure(() => device.slots.check('synchronize_event', device.handle, handle));
  }

  elapsedUsSince(): number {
    throw new Error('a plugin cannot time events');
  }

  [Symbol.dispose](): void {
    this.release();
  }
}

export class PluginStream implements Stream {
  /** As an event's handle, and 0 for the null stream. */
  readonly handle: Address = 0n;
  private readonly release: () => void;

  constructor(readonly device: PluginDevice) {
    if (device.plugin.has('create_stream')) {
      this.handle = wordFrom((output) => device.slots.check('create_stream', device.handle, output));
    }
    this.release = device.resources.own('stream', () => {
      this.synchronize();
      checkIfPresent(device.slots, 'destroy_stream', device.handle, this.handle);
    });
  }

  copy(copy: Copy): void {
    if (copy.bytes > 0) this.prepareCopy(copy)(1);
  }

  prepareCopy(copy: Copy): Batch {
    return prepareQueuedCopy(this.device, this.handle, copy);
  }

  record(event: DeviceEvent): void {
    const ours = event as PluginEvent;
    this.device.slots.check('record_event', this.device.handle, this.handle, ours.handle);
    ours.recorded = true;
  }

  wait(event: DeviceEvent): void {
    const { recorded, handle } = event as PluginEvent;
    if (recorded) checkIfPresent(this.device.slots, 'stream_wait_event', this.device.handle, this.handle, handle);
  }

  synchronize(): void {
    const { device, handle } = this;
    device.runtime.abandonOnFailure(() => checkIfPresent(device.slots, 'synchronize_stream', device.handle, handle));
  }

  /** Only for a plugin that has the query. */
  isIdle(): boolean {
    return isFinished('query_stream', this.device.slots.invoke('query_stream', this.device.handle, this.handle));
  }

  hold(): Disposable {
    throw new Error('a plugin cannot hold a stream');
  }

  [Symbol.dispose](): void {
    this.release();
  }
}
