import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeArchive } from '../../scripts/archive.ts';
import { parseReport, projectRoot, temporaryFolder } from '../support/cli.ts';

const SMALL_JOB = 'bench allreduce --ranks 8 --sim -e 64K --json'.split(' ');
const UID_WITHOUT_PASSWD_ENTRY = 54_321;

function expectPassing({ status, stdout, stderr }) {
  expect(status, `${stdout}${stderr}`).toBe(0);
  expect(parseReport(stdout)).toMatchObject({ status: 'pass', simulated: true });
}

function installAndRun(source) {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'package.json'), '{}');
  execFileSync('npm', ['install', '--prefer-offline', '--no-audit', '--silent', source], { cwd });
  expect(existsSync(join(cwd, 'node_modules/ascend-rt/dist/report.schema.json'))).toBe(true);
  expectPassing(spawnSync('npx', ['ascend-rt', ...SMALL_JOB], { cwd, encoding: 'utf8' }));
}

test('the package runs when installed from npm pack', () => {
  // From a clone, so that only what is committed counts.
  const copy = join(temporaryFolder(), 'copy');
  execFileSync('git', ['clone', '--quiet', projectRoot, copy]);
  symlinkSync(join(projectRoot, 'node_modules'), join(copy, 'node_modules'));
  installAndRun(join(copy, execFileSync('npm', ['pack', '--silent'], { cwd: copy, encoding: 'utf8' }).trim()));
});

test('the package runs when installed from a git URL', () => installAndRun(`git+file://${projectRoot}`));

test('the archive runs with no Node, compiler or home, read-only, from an awkward path, as an unknown user', async () => {
  const folder = temporaryFolder();
  const [install, scratch] = [join(folder, '昇腾 tools'), join(folder, 'tmp')];
  for (const made of [install, scratch]) mkdirSync(made);
  const archive = await makeArchive({ nodeBinary: process.execPath, outputFolder: folder });
  execFileSync('tar', ['-xf', archive, '-C', install, '--strip-components=1']);
  chmodSync(folder, 0o755);
  chmodSync(scratch, 0o1777);
  // Only root can become another user, to whom the install is then read-only.
  const user = process.getuid() === 0 ? { uid: UID_WITHOUT_PASSWD_ENTRY, gid: UID_WITHOUT_PASSWD_ENTRY } : {};
  const run = (args) =>
    spawnSync(join(install, 'bin/ascend-rt'), args, {
      env: { PATH: '/nowhere', TMPDIR: scratch },
      cwd: install,
      encoding: 'utf8',
      ...user,
    });
  expectPassing(run(SMALL_JOB));
  expectPassing(run(['check', '--sim', '--json', '--output', join(scratch, 'report.html')]));
});
