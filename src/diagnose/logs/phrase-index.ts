const WINDOW_CHARS = 8;
const BITS_PER_CHAR = 32 / WINDOW_CHARS;
const SLOT_BITS = 17;
const GOLDEN_RATIO_32 = 0x9e3779b1;
const MAX_GAP_CHARS = 200;
/** Nearly every line of some log has one of these, so a phrase is better found by another part of it. */
const COMMON_WORDS = /device|ascend|hccl|error|fail|rank|stream|memory|info|init|time|task|socket|comm|conn/g;

interface Phrase<Value> {
  pattern: RegExp;
  value: Value;
}

export interface PhraseMatch<Value> {
  value: Value;
  index: number;
}

/** Each character is shifted out of the hash after `WINDOW_CHARS` steps. The low five bits ignore letter case. */
function roll(hash: number, charCode: number): number {
  return ((hash << BITS_PER_CHAR) + (charCode & 0x1f)) | 0;
}

function slotOf(hash: number): number {
  return Math.imul(hash, GOLDEN_RATIO_32) >>> (32 - SLOT_BITS);
}

/** The run of `WINDOW_CHARS` characters of a phrase that ordinary lines are least likely to have. */
function rarestWindow(phrase: string): string {
  const text = phrase.toLowerCase();
  const masked = text.replace(COMMON_WORDS, (word) => '\0'.repeat(word.length));
  let best = { start: -1, commonChars: Number.POSITIVE_INFINITY };
  for (let start = 0; start + WINDOW_CHARS <= text.length; start++) {
    const window = masked.slice(start, start + WINDOW_CHARS);
    const commonChars = window.split('\0').length;
    if (!window.includes('*') && commonChars < best.commonChars) best = { start, commonChars };
  }
  if (best.start < 0) throw new RangeError(`"${phrase}" has no run of ${WINDOW_CHARS} characters`);
  return text.slice(best.start, best.start + WINDOW_CHARS);
}

function patternOf(phrase: string): RegExp {
  const pieces = phrase.split('*').map((piece) => piece.replace(/[$()+.?[\\\]^{|}]/g, '\\$&'));
  return new RegExp(pieces.join(`.{0,${MAX_GAP_CHARS}}?`), 'i');
}

/**
 * Finds any of hundreds of phrases in one pass over a line. A rolling hash of the last few characters
 * picks the phrases worth trying, so the cost does not grow with the catalogue.
 */
export class PhraseIndex<Value> {
  private readonly occupied = new Uint8Array(2 ** SLOT_BITS);
  private readonly phrasesByHash = new Map<number, Phrase<Value>[]>();

  add(phrase: string, value: Value): void {
    const hash = [...rarestWindow(phrase)].reduce((rolled, char) => roll(rolled, char.charCodeAt(0)), 0);
    this.occupied[slotOf(hash)] = 1;
    this.phrasesByHash.set(hash, [...(this.phrasesByHash.get(hash) ?? []), { pattern: patternOf(phrase), value }]);
  }

  find(line: string): PhraseMatch<Value>[] {
    const { occupied } = this;
    let candidates: Set<Phrase<Value>> | undefined;
    let hash = 0;
    for (let index = 0; index < line.length; index++) {
      hash = roll(hash, line.charCodeAt(index));
      if (occupied[slotOf(hash)] === 0) continue;
      for (const phrase of this.phrasesByHash.get(hash) ?? []) {
        candidates ??= new Set();
        candidates.add(phrase);
      }
    }
    const matches: PhraseMatch<Value>[] = [];
    for (const { pattern, value } of candidates ?? []) {
      const index = line.search(pattern);
      if (index >= 0) matches.push({ value, index });
    }
    return matches;
  }
}
