import { expect, test } from 'vitest';
import { rowsOfKind, runCli, runJson } from '../support/cli.ts';
import { exportFolder, opSummary } from '../support/profile-exports.ts';

const FILES = {
  'op_summary_1.csv': opSummary([
    ['Mat\u001b[31mMul1', 'AI_CORE', 0, 100],
    ['hcom_allReduce_1', 'HCCL', 150, 50],
  ]),
  'api_statistic_1.csv': 'Level,API Name,Time(us),Count\nacl,aclrtMemcpy,75,4\n',
};

test('the report keeps the top of each list', async () => {
  const { code, report } = await runJson(['profile', 'summary', exportFolder(FILES), '--top', '1']);
  expect(code).toBe(0);
  expect(rowsOfKind(report, 'operator')).toMatchObject([{ count: 1, totalUs: 100 }]);
  expect(rowsOfKind(report, 'api')).toMatchObject([{ name: 'aclrtMemcpy', count: 4, totalUs: 75 }]);
});

test('the table sets compute against communication against idle, and names stay text', async () => {
  const { stdout } = await runCli(['profile', 'summary', exportFolder(FILES)]);
  expect(stdout).toMatch(/200\.0 .*100\.0 \(50%\).* 50\.0 \(25%\).* 0\.0 \(0%\).* 50\.0 \(25%\)/);
  expect(stdout).toContain('MatMul1');
});

test('raw data gets the line that exports it', async () => {
  const folder = exportFolder({ 'my run/PROF_000001_1_A/host/info.json': '{}' });
  const { code, errors } = await runJson(['profile', 'summary', 'my run'], { cwd: folder });
  expect(code).toBe(2);
  expect(errors[0].advice).toContain("msprof --export=on '--output=my run'");
});
