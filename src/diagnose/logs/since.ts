import { usageError } from '../../report/errors.ts';
import { parseDurationMs } from '../../report/units.ts';
import { localNowMs } from './timestamps.ts';

const TIME = /^(\d{4}-\d\d-\d\d)(?:[-T ](\d\d:\d\d)(:\d\d)?(?:\.[\d.]+)?)?$/;

/** A time as logs write it, or a duration before now, as milliseconds that compare with a `Stamp`. */
export function parseSinceMs(text: string): number {
  if (/^[\d.]+ ?(?:ms|s|m|min|h)$/i.test(text.trim())) return localNowMs() - parseDurationMs(text);
  const [, date, minutes = '00:00', seconds = ':00'] = TIME.exec(text.trim()) ?? [];
  const sinceMs = Date.parse(`${date}T${minutes}${seconds}Z`);
  if (date && !Number.isNaN(sinceMs)) return sinceMs;
  const advice = 'Give a time as the logs write it, such as "2025-11-18 09:30", or a duration such as 2h.';
  throw usageError(`--since: "${text}" is not a time`, advice);
}
