import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CallError } from '../../src/runtime/call-error.ts';
import { callMonitor } from '../../src/runtime/call-monitor.ts';
import { createTimer } from '../../src/runtime/timer.ts';
import { openInProcess } from '../support/in-process-backend.ts';

const waits = { timeoutMs: 60_000 };
const calls = [];
let backend = null;

function callsDuring(work) {
  calls.length = 0;
  work();
  return calls.filter((name) => name !== 'aclrtSetCurrentContext');
}

function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
}

beforeAll(async () => {
  callMonitor.observers.push({ before: (name) => calls.push(name), after: () => {} });
  backend = await openInProcess({ waits });
});

afterAll(() => callMonitor.observers.splice(0));

describe('the Ascend backend, through the real FFI', () => {
  test('learns from the library that it is simulated', () => {
    expect(backend.info).toMatchObject({ simulated: true, soc: 'Ascend910B3', deviceCount: 8 });
  });

  test("a failed call names itself, the code, the device and the vendor's message", () => {
    using device = backend.openDevice(1);
    const error = thrownBy(() => device.allocate(2 ** 40));
    expect(error).toBeInstanceOf(CallError);
    expect(error).toMatchObject({ call: 'aclrtMalloc', code: 207001, device: 1, meaning: { status: 'busy' } });
    expect(error.message).toMatch(/ACL_ERROR_RT_MEMORY_ALLOCATION \(207001\): .+/);
  });

  test("handles of two devices can be used in turn, each in its own device's context", () => {
    using first = backend.openDevice(2);
    using second = backend.openDevice(3);
    const parts = [first, second].map((device) => {
      const [pinned, target] = [device.allocatePinned(64), device.allocate(64)];
      return { device, pinned, target, stream: device.createStream() };
    });
    for (const { device, pinned, target, stream } of parts) {
      pinned.view().fill(device.id);
      stream.copy({ direction: 'h2d', target: target.address, source: pinned.address, bytes: 64 });
    }
    for (const { device, target, stream } of parts) {
      const back = Buffer.alloc(64);
      stream.synchronize();
      device.copy({ direction: 'd2h', target: back, source: target.address, bytes: 64 });
      expect(back).toEqual(Buffer.alloc(64, device.id));
    }
  });

  test("releasing a device releases what it still owns, in the vendor's order and once", () => {
    const device = backend.openDevice(4);
    device.createStream();
    device.createEvent('order');
    const buffer = device.allocate(64);
    device.joinCommunicator({ id: device.createCommunicatorId() }, 0, 1);
    expect(callsDuring(() => device[Symbol.dispose]())).toEqual([
      'aclrtSynchronizeStreamWithTimeout',
      ...['HcclCommDestroy', 'aclrtFree', 'aclrtDestroyEvent', 'aclrtDestroyStream', 'aclrtResetDevice'],
    ]);
    expect(callsDuring(() => buffer[Symbol.dispose]())).toEqual([]);
  });

  test('a held stream starts nothing until it is let go, and can be held again', () => {
    using device = backend.openDevice(5);
    using stream = device.createStream();
    using event = device.createEvent('order');
    for (let round = 0; round < 2; round++) {
      const hold = stream.hold();
      stream.record(event);
      expect([1, 2, 3, 4].some(() => event.isComplete())).toBe(false);
      hold[Symbol.dispose]();
      stream.synchronize();
      expect(event.isComplete()).toBe(true);
    }
  });

  test.each(['device', 'host'])('the %s timer gives one interval between each two marks', (clock) => {
    using device = backend.openDevice(6);
    using buffer = device.allocate(2 ** 23);
    using stream = device.createStream();
    using timer = createTimer(stream, clock);
    const half = 2 ** 22;
    const copy = stream.prepareCopy({
      direction: 'd2d',
      target: buffer.address + BigInt(half),
      source: buffer.address,
      bytes: half,
    });
    for (const count of [0, 1, 4]) {
      copy(count);
      timer.mark();
    }
    const intervalsUs = timer.finish();
    expect(intervalsUs.map((intervalUs) => intervalUs > 0)).toEqual([true, true]);
    if (clock === 'device') expect(intervalsUs[1] / intervalsUs[0]).toBeCloseTo(4, 1);
  });

  // Last, because the runtime is of no use afterwards.
  test('after a wait has timed out, nothing is freed and nothing is finalized', () => {
    const device = backend.openDevice(7);
    const [buffer, stream] = [device.allocate(64), device.createStream()];
    stream.wait(device.createEvent('reserved'));
    waits.timeoutMs = 50;
    expect(thrownBy(() => stream.synchronize())).toMatchObject({ code: 507046, meaning: { timedOut: true } });
    const releaseAll = () => {
      for (const owned of [stream, buffer, backend]) owned[Symbol.dispose]();
    };
    expect(callsDuring(releaseAll)).toEqual([]);
  });
});
