import { DISAGREEMENTS, type Disagreement } from '../../catalog/errors/clues.ts';
import type { Failure } from '../../catalog/errors/failure.ts';
import { FAILURES, PROGRAM_EXCEPTION, RUNTIME_EXCEPTION, UNRECOGNISED_ERROR } from '../../catalog/errors/failures.ts';
import { findCodes, MAY_HAVE_CODE } from './find-codes.ts';
import { MAX_PIECE_CHARS } from './line-splitter.ts';
import { PhraseIndex, type PhraseMatch } from './phrase-index.ts';

/** What one line says. */
export interface Recognition {
  text: string;
  /** Where in `text` the first thing was found. */
  index: number;
  failures: Failure[];
  codes: string[];
  disagreements: Disagreement[];
  /** It is the line with which Python names an exception. */
  opensException: boolean;
}

type Wording = Failure | Disagreement;

const WORDING = new PhraseIndex<Wording>(MAX_PIECE_CHARS);
for (const owner of [...FAILURES, ...DISAGREEMENTS]) {
  for (const phrase of owner.wording ?? []) WORDING.add(phrase, owner);
}

/** Progress bars end with a carriage return, and JSON logs hold whole tracebacks with escaped newlines. */
const INNER_BREAK = /\r|\\n/;
/** CANN's own advice, which names failures that did not happen. */
const VENDOR_ADVICE = /(?:Solution|Possible (?:Cause|Reason)):/;
/** Fetching an error's text from a device that is already in trouble fails too. */
const FETCHING_ERROR_TEXT = /GetDev(?:Err)?Msg|Fail to get sq reg virtual addr/;
const QUIET_LEVEL = /(?:^|[\s[|:])(?:INFO|DEBUG|EVENT|WARN(?:ING)?|TRACE)(?:[\s\]|:]|$)/;
const LOUD_LEVEL = /E(?:RROR(?:\]|\s(?!CQE))|rror: |xception: |[A-Z\d]\d{4}\)?:)/;
const EXCEPTION = /(?:^|[\s\]):"])(?<!except )(?:[a-z_]\w{0,40}\.){0,6}([A-Z]\w{1,40}(?:Error|Exception))(?:: \S|$)/;
const WRAPPING_EXCEPTION = /^(?:Runtime|Dist\w*)Error$/;
const CANN_ERROR = /\[ERROR\] ?[A-Z][A-Z_]{1,20}(?:\(\d|:)|\[ascend\] ?\[ERROR\]/;

function isFailure(wording: Wording): wording is Failure {
  return 'id' in wording;
}

function applies(failure: Failure, text: string, isQuiet: boolean): boolean {
  if (isQuiet && failure.weight !== 'hint' && !failure.atAnyLevel) return false;
  return failure.onlyIf?.test(text) ?? true;
}

/** An error that only its form gives away. */
function byForm(text: string, exception: RegExpExecArray | null): Failure[] {
  if (exception) return [WRAPPING_EXCEPTION.test(exception[1] ?? '') ? RUNTIME_EXCEPTION : PROGRAM_EXCEPTION];
  return CANN_ERROR.test(text) ? [UNRECOGNISED_ERROR] : [];
}

function recogniseSegment(text: string, phrases: PhraseMatch<Wording>[]): Recognition | undefined {
  const isQuiet = !text.startsWith('[ERROR]') && QUIET_LEVEL.test(text) && !LOUD_LEVEL.test(text);
  if ((isQuiet && phrases.length === 0) || FETCHING_ERROR_TEXT.test(text)) return undefined;
  const worded: Failure[] = [];
  const disagreements: Disagreement[] = [];
  for (const { value } of phrases) {
    if (!isFailure(value)) disagreements.push(value);
    else if (applies(value, text, isQuiet) && !worded.includes(value)) worded.push(value);
  }
  const codes = isQuiet ? [] : findCodes(text);
  const failures = [...worded];
  for (const { entry } of codes) if (!failures.includes(entry.failure)) failures.push(entry.failure);
  const mayBeException = !isQuiet && (text.includes('Error') || text.includes('Exception'));
  const exception = mayBeException ? EXCEPTION.exec(text) : null;
  if (failures.length === 0 && !isQuiet) failures.push(...byForm(text, exception));
  if (failures.length === 0 && disagreements.length === 0) return undefined;
  return {
    text,
    index: phrases[0]?.index ?? codes[0]?.index ?? exception?.index ?? 0,
    failures,
    codes: codes.map(({ entry }) => entry.code),
    disagreements,
    opensException: exception !== null,
  };
}

function recogniseBeforeAdvice(line: string, phrases: PhraseMatch<Wording>[]): Recognition | undefined {
  const adviceIndex = line.search(VENDOR_ADVICE);
  if (adviceIndex < 0) return recogniseSegment(line, phrases);
  const earlier = phrases.filter(({ index }) => index < adviceIndex);
  return recogniseSegment(line.slice(0, adviceIndex), earlier);
}

/** Passes on what a line says, if anything. */
export function recognise(line: string, onFound: (recognition: Recognition) => void): void {
  const phrases = WORDING.find(line);
  if (phrases.length === 0 && !MAY_HAVE_CODE.test(line) && !line.includes('Exception')) return;
  if (line.includes('\r') || line.includes('\\n')) {
    for (const segment of line.split(INNER_BREAK)) recognise(segment, onFound);
    return;
  }
  const found = recogniseBeforeAdvice(line, phrases);
  if (found) onFound(found);
}

export function isRecognised(line: string): boolean {
  const found: Recognition[] = [];
  recognise(line, (recognition) => found.push(recognition));
  return found.length > 0;
}
