import { expect, test } from 'vitest';
import { MAX_ENTRIES, Recorder } from '../../src/runtime/trace/recorder.ts';
import { Tracer, tracedOn } from '../../src/runtime/trace/tracer.ts';

const COPY = { direction: 'h2d', target: 1n, source: 2n, bytes: 64 };

/** One device whose copies take 7 us each, and finish only when the stream is synchronized. */
function tracedDevice(clock) {
  const state = { nowUs: 0, finishedUs: -1, events: 0 };
  const stream = {
    copy: () => {
      state.nowUs += 7;
    },
    record: (event) => {
      event.atUs = state.nowUs;
    },
    synchronize: () => {
      state.finishedUs = state.nowUs;
    },
  };
  const createEvent = () => {
    state.events++;
    const event = { atUs: 0, synchronize: () => {} };
    return Object.assign(event, {
      isComplete: () => event.atUs <= state.finishedUs,
      elapsedUsSince: (start) => event.atUs - start.atUs,
    });
  };
  const plain = { id: 0, createStream: () => stream, createEvent, liveCount: () => state.events };
  const tracer = new Tracer();
  const device = tracer.decorate({ info: { capabilities: { clock } }, openDevice: () => plain }).openDevice(0);
  const durations = () => {
    tracer.settle();
    return tracer.recorder.recording(MAX_ENTRIES).steps.map((step) => step.durationUs);
  };
  return { state, device, stream: device.createStream(), durations };
}

test("the tracer reuses a bounded number of events, which do not count as the command's", () => {
  const { state, device, stream, durations } = tracedDevice('device');
  for (let copies = 0; copies < 2000; copies++) {
    stream.copy(COPY);
    stream.synchronize();
  }
  expect(durations()).toEqual(Array(2000).fill(7));
  expect(state.events).toBeLessThanOrEqual(512);
  expect(device.liveCount('event')).toBe(0);
});

test('with too much work in flight the rest still runs, untimed, and the tracer never waits', () => {
  const { state, stream, durations } = tracedDevice('device');
  for (let copies = 0; copies < 300; copies++) stream.copy(COPY);
  expect(state).toMatchObject({ nowUs: 2100, finishedUs: -1 });
  stream.synchronize();
  expect(durations()).toEqual([...Array(256).fill(7), ...Array(44).fill(null)]);
});

test('on the host clock, work is timed without events, once it has been waited for', () => {
  const { state, stream, durations } = tracedDevice('host');
  stream.copy(COPY);
  expect(durations()).toEqual([null]);
  stream.synchronize();
  expect(durations()[0]).toBeGreaterThan(0);
  expect(state.events).toBe(0);
});

test('a full buffer drops spans and counts them, but its totals go on', () => {
  const recorder = new Recorder();
  for (let calls = 0; calls < MAX_ENTRIES + 5; calls++) {
    recorder.before();
    recorder.after('aclrtMemcpy', 0, 2);
  }
  const { calls, dropped, totals } = recorder.recording(MAX_ENTRIES - 1);
  expect([calls.length, dropped, totals[0].count]).toEqual([MAX_ENTRIES - 1, 6, 2 * (MAX_ENTRIES + 5)]);
});

test('on an untraced stream a batch is not wrapped at all', () => {
  const batch = () => {};
  expect(tracedOn({}, { category: 'kernel', name: 'add', details: {} }, batch)).toBe(batch);
});
