import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { digestFiles, digestOf, savedBySpreadsheet } from '../support/profile-exports.ts';
import { samplePath } from '../support/samples.ts';

const READINGS = [
  ['op_summary-910b2-cube.csv', 1, { name: 'biu_cube_matmul_kernel', totalUs: 155.92 }],
  ['op_statistic-910b2-cube.csv', 1, { name: 'biu_cube_matmul_kernel', totalUs: 155.92, sharePercent: 100 }],
  ['task_time-910b2-cube.csv', 4, { name: 'biu_cube_matmul_kernel', totalUs: 158.3, sharePercent: 100 }],
  ['api_statistic-910b2-cube.csv', 19, { name: 'aclrtResetDevice', totalUs: 330124.6 }],
  ['kernel_details-2023-with-hccl.csv', 8, { name: 'hcom_broadcast__445_0', totalUs: 308926.68 }],
  ['kernel_details-2025-quoted-shapes.csv', 6, { name: 'aclnnMatmul_MatMulV3Common_MatMulV3', maxUs: 516.991 }],
];

describe.each([
  ['as exported', (text) => text],
  ['as a spreadsheet saves it again', (text) => savedBySpreadsheet(parse(text))],
])('%s', (_, save) => {
  test.each(READINGS)('%s has %i rows and its longest entry', async (name, rows, longest) => {
    const { files, operators, calls } = await digestFiles({
      [name]: save(readFileSync(samplePath('profiler', name), 'utf8')),
    });
    expect(files).toMatchObject([{ rows }]);
    expect([...operators, ...calls][0]).toMatchObject(longest);
  });
});

test('in one folder, the three views of the cube kernel count once and the other runs count too', async () => {
  const { totals, devices } = await digestOf(samplePath('profiler'));
  expect(totals).toMatchObject({ biu_cube_matmul_kernel: 155.92, hcom_broadcast__445_0: 308926.68 });
  expect(devices.map((row) => row.startUs)).toContain('1791748464374555.710');
});
