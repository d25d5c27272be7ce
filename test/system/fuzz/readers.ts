/** The child process of the fuzz test: it gives each input that it is sent to one reader, and says how that went. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseArgument } from '../../../src/commands/kernel/arguments.ts';
import { compareReports } from '../../../src/diagnose/compare.ts';
import { importRuns } from '../../../src/diagnose/import.ts';
import { chunksOf } from '../../../src/diagnose/logs/chunks.ts';
import { codeRows, looksLikeCode } from '../../../src/diagnose/logs/code-argument.ts';
import { diagnose } from '../../../src/diagnose/logs/diagnose.ts';
import { LogScan } from '../../../src/diagnose/logs/scan.ts';
import { digestExports } from '../../../src/diagnose/profile/digest.ts';
import { MAX_LOG_BYTES, parseBenchmarkLog } from '../../../src/formats/benchmark-log.ts';
import { readRankTable } from '../../../src/formats/rank-table.ts';
import { readSavedReport } from '../../../src/formats/saved-report.ts';
import { readTextFile } from '../../../src/formats/text-file.ts';
import { compareVersions, parseVersionFile } from '../../../src/formats/version-file.ts';
import { gatherDeviceNetwork } from '../../../src/install/facts/device-network.ts';
import { sameAddress } from '../../../src/install/hccl-interface.ts';
import { readDescription } from '../../../src/model/description-file.ts';
import { FORMAT_NAMES, renderReport } from '../../../src/render/formats.ts';
import { ToolError } from '../../../src/report/errors.ts';

/** Named for the one reader that finds its file by itself. */
const FILE = 'etc/hccn.conf';
const TERMINAL = { color: true, terminal: true, columns: 80 };
const text = () => readFileSync(FILE, 'utf8');

function show(results, findings) {
  const report = { command: 'fuzz', status: 'pass', environment: { nodes: [] }, results, findings };
  return renderReport('table', report, TERMINAL);
}

const READERS = {
  async 'job log'() {
    const scan = new LogScan();
    await scan.read(FILE, chunksOf(FILE));
    const { rows, findings } = diagnose(scan);
    await show(rows, findings);
  },
  'error code': () => looksLikeCode(text()) && show(codeRows(text()), []),
  async 'benchmark log'() {
    const log = parseBenchmarkLog(readTextFile(FILE, MAX_LOG_BYTES));
    const { rows, findings } = importRuns(log, FILE, { collective: 'allreduce', ranks: 2 });
    await show(rows, findings);
  },
  'rank table'() {
    const devices = readRankTable(FILE).servers.flatMap((server) => server.devices);
    for (const address of devices.flatMap((device) => device.addresses)) sameAddress(address, '2001:db8::1');
  },
  async 'saved report'() {
    const report = readSavedReport(FILE);
    for (const format of FORMAT_NAMES) await renderReport(format, report, TERMINAL);
    const { rows, findings } = compareReports(report, report);
    await show(rows, findings);
  },
  'machine file': () => readDescription(FILE),
  async 'profiler table'() {
    const { rows, findings } = await digestExports([FILE], 20, () => {});
    await show(rows, findings);
  },
  'version file'() {
    const { version, firmwareRanges } = parseVersionFile(text());
    for (const other of ['8.1.RC1', ...firmwareRanges.flat()]) compareVersions(version ?? '', other);
  },
  async 'hccn.conf'() {
    const { conf } = await gatherDeviceNetwork({ root: process.cwd(), env: {} }, { driver: null }, []);
    for (const address of Object.values(conf.addresses)) sameAddress(address, '2001:db8::1');
  },
  'kernel argument': () => parseArgument(text(), 1),
};

async function outcomeOf(reader) {
  try {
    await READERS[reader]();
    return 'read';
  } catch (error) {
    return error instanceof ToolError ? 'refused' : String(error.stack).slice(0, 1000);
  }
}

mkdirSync(dirname(FILE), { recursive: true });
process.on('message', async ({ reader, input }) => {
  writeFileSync(FILE, input);
  const before = process.cpuUsage();
  const outcome = await outcomeOf(reader);
  const { user, system } = process.cpuUsage(before);
  process.send({ outcome, cpuMs: (user + system) / 1000 });
});
