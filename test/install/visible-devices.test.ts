import { expect, test } from 'vitest';
import { parseVisibleDevices } from '../../src/install/visible-devices.ts';

test.each([
  [undefined, [0, 1, 2, 3], null, ''],
  ['1,3', [1, 3], null, ''],
  ['01,3,', [1, 3], null, ''],
  ['1, 2,3', [1], null, ' 2,3'],
  ['1,,2', [1], null, ',2'],
  ['0-3', [0], null, '-3'],
  ['1,4,2', [1], null, '4,2'],
  ['0,1,2,3,3', [0, 1, 2, 3], null, '3'],
  ['2,1', [], 'descending', ''],
  ['1,1', [], 'duplicate', ''],
  ['', [], 'no-valid-id', ''],
  [' 1', [], 'no-valid-id', ' 1'],
  ['4', [], 'no-valid-id', '4'],
  ['99999999999999999999', [], 'no-valid-id', '99999999999999999999'],
])('on four devices, %j shows %j', (text, logicalIds, refusal, ignored) => {
  expect(parseVisibleDevices(text, 4)).toEqual({ logicalIds, refusal, ignored });
});

test('only the first 128 characters count', () => {
  expect(parseVisibleDevices(`${'0'.repeat(126)},1,2`, 4).logicalIds).toEqual([0, 1]);
});
