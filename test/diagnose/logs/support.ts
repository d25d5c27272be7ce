import { diagnose } from '../../../src/diagnose/logs/diagnose.ts';
import { LogScan } from '../../../src/diagnose/logs/scan.ts';

/** Diagnoses logs given as `{ name: lines }`, or one log given as its lines or its text. */
export async function explainLogs(logs, sinceMs = undefined) {
  const files = typeof logs === 'string' || Array.isArray(logs) ? { 'job.log': logs } : logs;
  const scan = new LogScan(sinceMs);
  for (const [name, lines] of Object.entries(files)) await scan.read(name, [[lines].flat().join('\n')]);
  const { rows, findings } = diagnose(scan);
  return { rows, findings, first: rows[0], causes: rows[0]?.causes.map(({ id }) => id) };
}

/** A line as CANN writes it to plog. */
export function plog(message, { pid = 700, time = '10:00:00.000', day = '05', level = 'ERROR' } = {}) {
  return `[${level}] HCCL(${pid},python3):2026-01-${day}-${time}.000 [file.cc:1] [${pid}]${message}`;
}

const eachLine = (change) => (text) => text.split('\n').map(change).join('\n');

/** What happens to a log on its way to the user. */
export const DECORATIONS = {
  'as it is': (text) => text,
  'colour codes': eachLine((line) => `\x1b[1;31m${line.replace(/\d{4,}|fail\w*/g, '\x1b[01m\x1b[K$&\x1b[m')}\x1b[0m`),
  'CI timestamps': eachLine((line) => `2026-02-03T04:05:06.1234567Z ${line}`),
  'rank prefixes': eachLine((line) => `[rank3]: ${line}`),
  'worker prefixes': eachLine((line) => `(Worker_TP0 pid=51) ERROR 02-03 04:05:06 [executor.py:9] ${line}`),
  'no-break spaces': (text) => text.replaceAll(' ', '\u00a0'),
  CRLF: eachLine((line) => `${line}\r`),
  'Chinese text': (text) => `训练开始，请稍候\n${eachLine((line) => `日志：${line}（见上）`)(text)}\n任务结束`,
};
