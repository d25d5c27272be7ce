import type { Clock } from '../../report/rows/common.ts';
import type { CopyPath } from '../../report/rows/copy.ts';
import type { Batch, Copy, Device, Stream } from '../../runtime/backend.ts';
import { ManagedDevice } from '../../runtime/managed/managed-device.ts';
import type { ManagedStream } from '../../runtime/managed/managed-stream.ts';
import type { Owner } from '../../runtime/owner.ts';
import { createTimer, type Timer } from '../../runtime/timer.ts';
import type { Workbench } from '../workbench.ts';
import { CopyBuffers, createEnd } from './buffers.ts';
import type { CopySetup } from './setup.ts';

/** One path's buffers, stream and timer. */
export interface Leg {
  buffers: CopyBuffers;
  stream: Stream;
  timer: Timer;
  prepare(bytes: number): Batch;
}

/** A staged download is done only once the host has moved its last chunk, so each batch ends with that. */
function stagedBatch(stream: ManagedStream, { source, target }: Copy): Batch {
  return (calls) => {
    for (let made = 0; made < calls; made++) {
      if (typeof source === 'bigint') stream.download(target as Uint8Array, source);
      else stream.upload(target as bigint, source);
    }
    stream.synchronize();
  };
}

function createBuffers(owner: Owner, from: Device, to: Device, path: CopyPath, setup: CopySetup): CopyBuffers {
  const { maxBytes, offsetBytes } = setup;
  const source = createEnd(owner, from, path, maxBytes, path.direction === 'h2d' ? offsetBytes : undefined);
  const target = createEnd(owner, to, path, maxBytes, path.direction === 'd2h' ? offsetBytes : undefined);
  return new CopyBuffers(path, source, target, maxBytes);
}

export function createLeg(workbench: Workbench, owner: Owner, path: CopyPath, setup: CopySetup, clock: Clock): Leg {
  const device = workbench.device(path.device);
  const buffers = createBuffers(owner, device, workbench.device(path.peer ?? path.device), path, setup);
  const staged =
    path.hostMemory === 'staged'
      ? owner.own(new ManagedDevice(device, workbench.backend.info.capabilities)).createStream()
      : undefined;
  const stream = staged?.raw ?? owner.own(device.createStream());
  const prepare = (bytes: number): Batch => {
    const copy = buffers.copyOf(bytes);
    if (staged) return stagedBatch(staged, copy);
    return setup.mode === 'synchronous' ? device.prepareCopy(copy) : stream.prepareCopy(copy);
  };
  return { buffers, stream, timer: owner.own(createTimer(stream, clock)), prepare };
}
