import koffi from 'koffi';
import type { Address } from '../backend.ts';
import type { PluginStream } from './stream.ts';

const CALLBACK = koffi.pointer(koffi.proto('void', ['void *', 'void *', 'void *', 'void *']));

/**
 * Queues a call to `listener`, which is told the user data that came back. A call from another thread waits until
 * this one returns to the event loop, so do not block on the stream meanwhile. It is never unregistered.
 */
export function addCallback(stream: PluginStream, userData: Address, listener: (userData: Address) => void): void {
  const { slots, handle } = stream.device;
  const relay = (_device: unknown, _stream: unknown, returned: Address | null): void => listener(returned ?? 0n);
  slots.check('stream_add_callback', handle, stream.handle, koffi.register(relay, CALLBACK), userData);
}
