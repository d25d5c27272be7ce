import { expect, test } from 'vitest';
import { CORE_METRICS, PROFILER_SOURCES } from '../../src/catalog/profiler.ts';
import { KERNEL_CALLS } from '../../src/runtime/ascend/kernel.ts';
import { PROFILER_CALLS } from '../../src/runtime/ascend/profiler.ts';
import vendor from '../fixtures/profiler-kernel-abi.json';

const typeName = ({ type, pointee }) => (pointee ? `${type}:${pointee}` : type);

test.each(Object.entries({ ...PROFILER_CALLS, ...KERNEL_CALLS }))(
  "%s is declared as in the vendor's headers of both generations",
  (name, { params, result }) => {
    expect(`8.1 9.x: (${params.map(typeName).join(', ')}) -> ${typeName(result)}`).toBe(vendor.functions[name]);
  },
);

test("the profiler's bits and metrics are the vendor's", () => {
  const bits = Object.values(PROFILER_SOURCES).map(({ constant, bit }) => [constant, bit]);
  const metrics = Object.values(CORE_METRICS).map(({ constant, value }) => [constant, value]);
  expect(Object.fromEntries([...bits, ...metrics])).toEqual(vendor.values);
});
