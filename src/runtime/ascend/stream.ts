import type { Address, Batch, Copy, DeviceEvent, Stream, StreamOptions } from '../backend.ts';
import { createdHandle } from '../library.ts';
import { ACL } from './acl-calls.ts';
import { COPY_KINDS } from './copy-kinds.ts';
import type { AscendDevice } from './device.ts';
import { AscendEvent } from './event.ts';

/** The vendor reserves priorities and asks for 0. */
const PRIORITY = 0;

function createHandle({ acl }: AscendDevice, { fastLaunch, fastSync }: StreamOptions): Address {
  const flags = (fastLaunch ? ACL.ACL_STREAM_FAST_LAUNCH : 0) | (fastSync ? ACL.ACL_STREAM_FAST_SYNC : 0);
  if (flags === 0) return acl.create('aclrtCreateStream', createdHandle);
  return acl.create('aclrtCreateStreamWithConfig', createdHandle, PRIORITY, flags);
}

/** CANN 8.1 promises to cope with pageable memory only in the conditional call. */
function copyCallFor({ source, target }: Copy): 'aclrtMemcpyAsync' | 'aclrtMemcpyAsyncWithCondition' {
  const pageable = typeof source !== 'bigint' || typeof target !== 'bigint';
  return pageable ? 'aclrtMemcpyAsyncWithCondition' : 'aclrtMemcpyAsync';
}

/** Only a WithFlag event makes a stream wait for a record that has not been made yet. */
interface Gate {
  event: AscendEvent;
  opener: AscendStream;
  /** The wait and reset of the last hold may still be queued. */
  inUse: boolean;
}

export class AscendStream implements Stream {
  readonly handle: Address;
  private readonly release: () => void;
  private gate: Gate | undefined;
  private held = false;

  constructor(
    readonly device: AscendDevice,
    options: StreamOptions = {},
  ) {
    this.handle = createHandle(device, options);
    this.release = device.resources.own('stream', () => device.acl.check('aclrtDestroyStream', this.handle));
    device.streams.add(this);
  }

  copy(copy: Copy): void {
    const { target, source, bytes, direction } = copy;
    if (bytes === 0) return;
    this.device.acl.check(copyCallFor(copy), target, bytes, source, bytes, COPY_KINDS[direction], this.handle);
  }

  prepareCopy(copy: Copy): Batch {
    const { target, source, bytes, direction } = copy;
    const { device, handle } = this;
    const kind = COPY_KINDS[direction];
    return device.inContext(device.acl.prepare(copyCallFor(copy), target, bytes, source, bytes, kind, handle));
  }

  record(event: DeviceEvent): void {
    this.device.acl.check('aclrtRecordEvent', (event as AscendEvent).handle, this.handle);
  }

  wait(event: DeviceEvent): void {
    this.device.acl.check('aclrtStreamWaitEvent', this.handle, (event as AscendEvent).handle);
  }

  synchronize(): void {
    if (this.held) throw new Error('waiting for a held stream would never end');
    this.device.makeCurrent();
    this.device.runtime.wait('aclrtSynchronizeStreamWithTimeout', this.handle);
    if (this.gate) this.gate.inUse = false;
  }

  hold(): Disposable {
    // A record that overtook the last hold's reset would be wiped by it, and the stream would wait for ever.
    if (this.gate?.inUse) this.synchronize();
    const { device } = this;
    this.gate ??= { event: new AscendEvent(device, 'reserved'), opener: new AscendStream(device), inUse: false };
    const { gate } = this;
    this.wait(gate.event);
    gate.inUse = true;
    this.held = true;
    const open = (): void => {
      if (!this.held) return;
      this.held = false;
      gate.opener.record(gate.event);
    };
    try {
      device.acl.check('aclrtResetEvent', gate.event.handle, this.handle);
    } catch (error) {
      open();
      throw error;
    }
    return { [Symbol.dispose]: open };
  }

  [Symbol.dispose](): void {
    if (!this.device.streams.delete(this)) return;
    // Destroying would wait too, but with no timeout.
    if (!this.device.runtime.abandoned) this.synchronize();
    this.gate?.opener[Symbol.dispose]();
    this.gate?.event[Symbol.dispose]();
    this.release();
  }
}
