import { lstatSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { COMMANDS } from '../src/cli/command-table.ts';
import { parseReport, runCli, runJson, temporaryFolder } from './support/cli.ts';

describe('the command line', () => {
  const onePerFile = COMMANDS.filter(({ load }, index) => COMMANDS.findIndex((other) => other.load === load) === index);

  test.each(onePerFile.map(({ name }) => name))('%s has help with examples', async (name) => {
    const { code, stdout } = await runCli(`${name} --help`);
    expect(code).toBe(0);
    expect(stdout).toContain(`Usage: ascend-rt ${name}`);
    expect(stdout).toMatch(/Examples:\n {2}ascend-rt /);
  });

  test.each([
    ['benhc', /unknown command 'benhc'.*bench/],
    ['bench allreduce --rank 2', /unknown option '--rank'/],
    ['bench allreduce --fault silent', /--fault is for the simulator/],
    ['bench allreduce --sim --cann /x', /each choose the runtime/],
    ['explain 1 --machine a3', /no meaning for explain/],
    ['check --min-free 95', /would mean bytes/],
    ['bench allreduce --timeout 30', /not a duration/],
  ])('%s is a usage error, in JSON too', async (line, message) => {
    const { code, errors } = await runJson(line);
    expect([code, errors.length]).toEqual([2, 1]);
    expect(errors[0].message).toMatch(message);
  });

  test('--output never replaces a file that the command reads', async () => {
    const file = join(temporaryFolder(), 'old.json');
    writeFileSync(file, 'not a report');
    const runs = await Promise.all(
      [`report ${file}`, `check --sim --baseline ${file}`].map((line) => runCli(`${line} --output ${file}`)),
    );
    expect(runs.map(({ code }) => code)).toEqual([2, 2]);
    expect(readFileSync(file, 'utf8')).toBe('not a report');
  });

  test('--output writes through a link, and a full disk costs neither the report nor a true status', async () => {
    const folder = temporaryFolder();
    const [real, link, full] = ['real.json', 'link.json', 'full.json'].map((name) => join(folder, name));
    writeFileSync(real, '');
    symlinkSync(real, link);
    symlinkSync('/dev/full', full);
    const { code, report, errors } = await runJson(`explain 507899 --output ${link} --output ${full}`);
    expect([code, errors[0].message]).toEqual([3, `cannot write ${full}: the disk is full`]);
    expect(parseReport(readFileSync(real, 'utf8')).results).toEqual(report.results);
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
  });
});
