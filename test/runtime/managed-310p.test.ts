import { afterAll, expect, test } from 'vitest';
import { eventLimitFor } from '../../src/runtime/managed/event-pool.ts';
import { openInProcess } from '../support/in-process-backend.ts';
import { assertManagedDeviceHolds } from '../support/managed-workload.ts';

const backend = await openInProcess({ machine: '310p' });
const { capabilities } = backend.info;
const device = backend.openDevice(0);
// The simulator fails this call if anything has leaked.
afterAll(() => backend[Symbol.dispose]());

test('random work on a 310P gives no wrong byte and no leak', () => {
  assertManagedDeviceHolds(device, capabilities);
});

test('when the device falls far behind, the pool stays under its 1,023 events by waiting', () => {
  const peakLive = assertManagedDeviceHolds(device, capabilities, { watch: { query: 'never' } });
  expect(capabilities.maxEvents).toBe(1023);
  expect(peakLive).toBe(eventLimitFor(1023));
});
