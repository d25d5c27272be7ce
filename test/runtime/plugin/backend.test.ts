import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { callMonitor } from '../../../src/runtime/call-monitor.ts';
import { PluginBackend } from '../../../src/runtime/plugin/open.ts';
import { Plugin } from '../../../src/runtime/plugin/plugin.ts';
import { OPTIONAL_SLOTS, privateCopy } from '../../support/plugin.ts';

const BYTES = 1001;

async function backendOf(build = {}) {
  return new PluginBackend(new Plugin({ kind: 'plugin', file: await privateCopy(build) }));
}

/** The slots that `work` calls, leaving out those that only choose the device. */
function slotsCalledBy(work) {
  const names = [];
  callMonitor.observers.push({ before: (name) => names.push(name), after() {} });
  onTestFinished(() => callMonitor.observers.splice(0));
  work();
  return names.filter((name) => name !== 'set_device');
}

function contentsOf(device, { address }) {
  const target = Buffer.alloc(BYTES);
  device.copy({ direction: 'd2h', target, source: address, bytes: BYTES });
  return target;
}

describe('an absent slot gets what Paddle does', () => {
  test('a queued copy waits for the device and blocks, and a peer copy goes through the host', async () => {
    using backend = await backendOf({ without: OPTIONAL_SLOTS });
    const [from, to] = [backend.openDevice(1), backend.openDevice(2)];
    const [near, far] = [from.allocate(BYTES), to.allocate(BYTES)];
    const source = randomBytes(BYTES);
    const stream = from.createStream();
    const called = slotsCalledBy(() => {
      stream.copy({ direction: 'h2d', target: near.address, source, bytes: BYTES });
      stream.copy({ direction: 'p2p', target: far.address, source: near.address, bytes: BYTES, peer: 2 });
    });
    expect(called.join(' ')).toBe(
      'synchronize_device memory_copy_h2d synchronize_device memory_copy_d2h memory_copy_h2d',
    );
    expect(contentsOf(to, far)).toEqual(source);
  });

  test('a fill goes through the host, and a query waits', async () => {
    using backend = await backendOf({ without: OPTIONAL_SLOTS });
    const device = backend.openDevice(0);
    const [buffer, event] = [device.allocate(BYTES), device.createEvent()];
    device.createStream().record(event);
    expect(slotsCalledBy(() => device.fill(buffer.address, 7, BYTES))).toEqual(['memory_copy_h2d']);
    expect(contentsOf(device, buffer)).toEqual(Buffer.alloc(BYTES, 7));
    expect(slotsCalledBy(() => expect(event.isComplete()).toBe(true))).toEqual(['synchronize_event']);
    expect(device.memoryInfo()).toBeNull();
  });

  test('and the notes name each, but none for a complete plugin', async () => {
    const notes = (await backendOf({ without: OPTIONAL_SLOTS })).info.notes.join('\n');
    for (const slot of [
      'create_stream',
      'query_event',
      'device_memory_set',
      'memory_copy_p2p',
      'host_memory_allocate',
    ]) {
      expect(notes).toContain(slot);
    }
    const complete = (await backendOf()).info.notes;
    expect(complete).toEqual([expect.stringContaining('layout dev-1192'), expect.stringContaining('host clock')]);
  });
});

test('an event that was never recorded is not shown to the plugin', async () => {
  using backend = await backendOf();
  const device = backend.openDevice(0);
  const [event, stream] = [device.createEvent(), device.createStream()];
  const called = slotsCalledBy(() => {
    stream.wait(event);
    event.synchronize();
    expect(event.isComplete()).toBe(true);
  });
  expect(called).toEqual([]);
});

test('closing finishes queued work, releases what is left, and stops each device and then the plugin', async () => {
  const backend = await backendOf();
  const device = backend.openDevice(3);
  const source = device.allocatePinned(BYTES).address;
  device.createStream().copy({ direction: 'h2d', target: device.allocate(BYTES).address, source, bytes: BYTES });
  expect(device.properties()).toMatchObject({ name: 'fixture host', physicalId: 13 });
  expect(slotsCalledBy(() => backend[Symbol.dispose]())).toEqual([
    ...['synchronize_device', 'device_memory_deallocate', 'host_memory_deallocate'],
    ...['synchronize_stream', 'destroy_stream', 'deinit_device', 'finalize'],
  ]);
});

test('after a failed wait nothing is released, as the work may still be running', async () => {
  const backend = await backendOf({ faults: ['fail:synchronize_stream'] });
  expect(() => backend.openDevice(0).createStream().synchronize()).toThrow('C_INTERNAL_ERROR');
  expect(slotsCalledBy(() => backend[Symbol.dispose]())).toEqual([]);
});

test('a plugin without a required slot is refused', async () => {
  await expect(backendOf({ without: /^memory_copy_d2d$/ })).rejects.toThrow(
    'has no memory_copy_d2d, which Paddle needs',
  );
});

test('collectives follow the slots and the layout', async () => {
  const { collectives, unavailable } = (
    await backendOf({ layout: '2.4', without: /^xccl_reduce$/ })
  ).collectiveSupport();
  expect(collectives.allreduce.types.bf16).toContain('avg');
  expect([collectives.alltoall.types.bool, collectives.alltoall.types.complex64]).toEqual([[], undefined]);
  expect(unavailable).toMatchObject({
    reduce: 'the fixture plugin has no xccl_reduce',
    barrier: "Paddle's plugin interface has no barrier",
  });
});
