import type { Backend, Batch, Communicator, Device, Stream } from './backend.ts';

const NOTE = '--blocking: every queued call is followed by a wait for its stream, and times are on the host clock';

/** `target` with some members replaced. Its own methods still see the real object, whose state they keep. */
function overriding<Target extends object>(target: Target, overrides: Partial<Target>): Target {
  return new Proxy(target, {
    get(_, name) {
      if (Object.hasOwn(overrides, name)) return Reflect.get(overrides, name);
      const member = Reflect.get(target, name);
      return typeof member === 'function' ? member.bind(target) : member;
    },
  });
}

function oneAtATime(batch: Batch, stream: Stream): Batch {
  return (calls) => {
    for (let made = 0; made < calls; made++) {
      batch(1);
      stream.synchronize();
    }
  };
}

function blockingStream(stream: Stream, device: Device): Stream {
  const thenWait =
    <Argument>(queue: (argument: Argument) => void) =>
    (argument: Argument): void => {
      queue.call(stream, argument);
      stream.synchronize();
    };
  return overriding(stream, {
    device,
    copy: thenWait(stream.copy),
    record: thenWait(stream.record),
    wait: thenWait(stream.wait),
    prepareCopy: (copy) => oneAtATime(stream.prepareCopy(copy), stream),
  });
}

function blockingCommunicator(communicator: Communicator): Communicator {
  return overriding(communicator, {
    prepare: (call, stream) => oneAtATime(communicator.prepare(call, stream), stream),
  });
}

function blockingDevice(device: Device): Device {
  const blocking: Device = overriding(device, {
    createStream: (options) => blockingStream(device.createStream(options), blocking),
    joinCommunicator: (...meeting) => blockingCommunicator(device.joinCommunicator(...meeting)),
  });
  return blocking;
}

/**
 * Waits after every queued call, so that a failure on the device shows at the call that caused it. A held stream
 * could not be waited for, and the waits are part of what is timed, so it offers no hold and only the host's clock.
 */
export function blockingBackend(backend: Backend): Backend {
  const { capabilities, notes } = backend.info;
  return overriding(backend, {
    info: { ...backend.info, capabilities: { ...capabilities, hold: false, clock: 'host' }, notes: [...notes, NOTE] },
    openDevice: (id) => blockingDevice(backend.openDevice(id)),
  });
}
