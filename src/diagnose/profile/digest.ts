import { dirname } from 'node:path';
import { readEntries } from '../../formats/profiler/csv.ts';
import { type Entry, EXPORT_AGAIN } from '../../formats/profiler/entries.ts';
import { groupBy } from '../../report/collections.ts';
import { usageError } from '../../report/errors.ts';
import { type Finding, infoFinding, warningFinding } from '../../report/findings.ts';
import { rowKey } from '../../report/rows/common.ts';
import type { ApiRow, DeviceTimeRow, ProfileFileRow, ProfileRows } from '../../report/rows/profile.ts';
import { plural } from '../../report/units.ts';
import { byPreference, Coverage, copyWarnings, type PlacedFile } from './coverage.ts';
import { type Activity, DeviceTime } from './device-time.ts';
import { findTables } from './find-tables.ts';
import { MAX_NAMES, Totals } from './totals.ts';

const COMMUNICATION_CORE = /^(hccl|communication)/i;
/** Collectives that run on the vector cores or the AI CPU give that as their core. */
const COMMUNICATION_NAME = /^(hcom|hccl)|^(all_?(reduce|gather)|reduce_?scatter|all_?to_?all|broadcast)\w*aicpukernel/i;
const MAX_GROUPS = 4096;
export const DEFAULT_TOP = 20;

export interface Digest {
  rows: ProfileRows[];
  findings: Finding[];
}

function activityOf({ name, type, core }: Entry, file: PlacedFile): Activity {
  const communicates =
    file.layout.table === 'communication_statistic' ||
    COMMUNICATION_CORE.test(core ?? '') ||
    COMMUNICATION_NAME.test(name) ||
    COMMUNICATION_NAME.test(type ?? '');
  return communicates ? 'communication' : 'compute';
}

/** The two tables of totals each give half of a device's time, so they share their folder's row. */
function sourceOf({ layout, path, series }: PlacedFile): string {
  return layout.table.endsWith('_statistic') ? dirname(path) : series;
}

function getOrAdd<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/** Each group is kept to the end, and a column of the wrong data would make one of every row. */
function limitGroups(groups: Map<unknown, unknown>, what: string): void {
  if (groups.size > MAX_GROUPS) throw usageError(`there are over ${plural(MAX_GROUPS, what)}`, EXPORT_AGAIN);
}

class Digester {
  readonly findings: Finding[] = [];
  private readonly operators = new Totals();
  private readonly types = new Totals();
  private readonly callsByLevel = new Map<string | null, Totals>();
  private readonly deviceRows: DeviceTimeRow[] = [];
  private readonly fileRows: ProfileFileRow[] = [];
  private readonly filesRead: PlacedFile[] = [];

  constructor(private readonly progress: (text: string) => void) {}

  async addRun(files: PlacedFile[]): Promise<void> {
    const coverage = new Coverage(files);
    const timesBySource = new Map<string, Map<number | null, DeviceTime>>();
    for (const file of files.toSorted(byPreference)) {
      const { path, layout } = file;
      const coveredBy = coverage.coverOf(file)?.path ?? null;
      const times = getOrAdd(timesBySource, sourceOf(file), () => new Map());
      const rows = coveredBy ? null : await this.addFile(file, coverage, times);
      const key = rowKey('profile-file', { path });
      this.fileRows.push({ kind: 'profile-file', key, path, table: layout.table, rows, coveredBy });
    }
    for (const times of timesBySource.values()) this.addDeviceTimes([...times.values()]);
  }

  finish(top: number): Digest {
    const { operators, types } = this;
    const rows: ProfileRows[] = this.deviceRows.sort((a, b) => (a.device ?? 0) - (b.device ?? 0));
    for (const total of operators.longest(top)) {
      const { name, type, core } = total;
      rows.push({ kind: 'operator', key: rowKey('operator', { name }), ...operators.figuresOf(total), type, core });
    }
    const listsTasks = this.fileRows.some((file) => file.rows && /op_summary|kernel_details/.test(file.table));
    for (const total of listsTasks ? types.longest(top) : []) {
      const key = rowKey('operator-type', { name: total.name });
      rows.push({ kind: 'operator-type', key, ...types.figuresOf(total) });
    }
    if (operators.maxShortfallNs > 0) {
      const message =
        `with over ${plural(MAX_NAMES, 'operator name')}, the shortest were dropped along the way: ` +
        `a total by name may be up to ${Math.ceil(operators.maxShortfallNs / 1000)} us short. Totals by type are whole`;
      this.findings.push(infoFinding('many-operator-names', message));
    }
    if (rows.length === 0 && this.callsByLevel.size === 0) {
      this.findings.push(warningFinding('profile-empty', 'the export lists no task and no call'));
    }
    this.findings.push(...copyWarnings(this.filesRead));
    const files = this.fileRows.sort((a, b) => a.path.localeCompare(b.path, 'en', { numeric: true }));
    return { rows: [...rows, ...this.apiRows(top), ...files], findings: this.findings };
  }

  private async addFile(file: PlacedFile, coverage: Coverage, times: Map<number | null, DeviceTime>): Promise<number> {
    this.progress(`reading ${file.path}`);
    this.filesRead.push(file);
    const counted = coverage.devicesCounted(file);
    const notice = coverage.startReading(file);
    const { rows, untimedRows, cutShort } = await readEntries(file, (entry) => {
      if (counted.has(entry.device)) return;
      const activity = activityOf(entry, file);
      notice(entry, activity);
      if (file.layout.table === 'api_statistic') {
        getOrAdd(this.callsByLevel, entry.type?.toLowerCase() ?? null, () => new Totals()).add(entry.name, entry);
        limitGroups(this.callsByLevel, 'level');
        return;
      }
      this.operators.add(entry.name, entry);
      this.types.add(entry.type ?? entry.name, entry);
      getOrAdd(times, entry.device, () => new DeviceTime(sourceOf(file), entry.device)).add(entry, activity);
      limitGroups(times, 'device');
    });
    if (cutShort) {
      const message = `the last row of ${file.path} is incomplete and was left out`;
      this.findings.push(warningFinding('profile-cut-short', message, 'Check that the whole file was copied.'));
    }
    if (untimedRows > 0) {
      const message = `${file.path} gives no time in ${plural(untimedRows, 'row')}, which the totals therefore lack`;
      this.findings.push(warningFinding('profile-rows-untimed', message));
    }
    return rows;
  }

  private addDeviceTimes(ofOneSource: DeviceTime[]): void {
    this.deviceRows.push(...ofOneSource.map((time) => time.row()));
    const [warning] = ofOneSource.flatMap((time) => time.warning() ?? []);
    if (warning) this.findings.push(warning);
  }

  private apiRows(top: number): ApiRow[] {
    const rows = [...this.callsByLevel].flatMap(([level, calls]) =>
      calls.longest(top).map((total): ApiRow => {
        return { kind: 'api', key: rowKey('api', { level, name: total.name }), ...calls.figuresOf(total), level };
      }),
    );
    return rows.sort((a, b) => b.totalUs - a.totalUs).slice(0, top);
  }
}

/** Digests profiler exports, each a folder or one file, keeping the `top` longest of each list. */
export async function digestExports(paths: string[], top: number, progress: (text: string) => void): Promise<Digest> {
  const digester = new Digester(progress);
  for (const path of paths) {
    const files = await findTables(path, digester.findings);
    for (const run of groupBy(files, (file) => file.run).values()) await digester.addRun(run);
  }
  return digester.finish(top);
}
