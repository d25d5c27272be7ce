/** A phrase is known by the two windows in one run of its characters, so a line is tried at every second offset. */
const RUN_CHARS = 8;
const WINDOW_CHARS = 7;
const STRIDE = 2;
const SLOTS = 2 ** 16;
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

/**
 * Hashes the seven bytes at `offset` to one of `SLOTS`, ignoring letter case. This runs all through a log,
 * and V8 makes it several times faster with literals than with the bundle's named constants.
 */
const slotAt = (bytes: DataView, offset: number): number =>
  (Math.imul(bytes.getInt32(offset, true) | 0x20202020, 0x9e3779b1) +
    Math.imul(bytes.getInt32(offset + 3, true) | 0x20202020, 0x85ebca6b)) >>>
  16;

/** The run of `RUN_CHARS` characters of a phrase that ordinary lines are least likely to have. */
function rarestRun(phrase: string): string {
  const text = phrase.toLowerCase();
  const masked = text.replace(COMMON_WORDS, (word) => '\0'.repeat(word.length));
  let best = { start: -1, commonChars: Number.POSITIVE_INFINITY };
  for (let start = 0; start + RUN_CHARS <= text.length; start++) {
    const run = masked.slice(start, start + RUN_CHARS);
    const commonChars = run.split('\0').length;
    if (!run.includes('*') && commonChars < best.commonChars) best = { start, commonChars };
  }
  if (best.start < 0) throw new RangeError(`"${phrase}" has no run of ${RUN_CHARS} characters`);
  return text.slice(best.start, best.start + RUN_CHARS);
}

function patternOf(phrase: string): RegExp {
  const pieces = phrase.split('*').map((piece) => piece.replace(/[$()+.?[\\\]^{|}]/g, '\\$&'));
  return new RegExp(pieces.join(`.{0,${MAX_GAP_CHARS}}?`), 'i');
}

/**
 * Finds any of hundreds of phrases in one pass over a line. A hash of each few characters picks the phrases
 * worth trying, so the cost does not grow with the catalogue.
 */
export class PhraseIndex<Value> {
  private readonly occupied = new Uint8Array(SLOTS);
  private readonly phrasesBySlot = new Map<number, Phrase<Value>[]>();
  private readonly scratch: Buffer;
  private readonly view: DataView;

  constructor(maxLineChars: number) {
    this.scratch = Buffer.alloc(maxLineChars);
    this.view = new DataView(this.scratch.buffer, this.scratch.byteOffset, maxLineChars);
  }

  add(phrase: string, value: Value): void {
    this.scratch.write(rarestRun(phrase), 'latin1');
    const entry = { pattern: patternOf(phrase), value };
    for (let offset = 0; offset < STRIDE; offset++) {
      const slot = slotAt(this.view, offset);
      this.occupied[slot] = 1;
      this.phrasesBySlot.set(slot, [...(this.phrasesBySlot.get(slot) ?? []), entry]);
    }
  }

  find(line: string): PhraseMatch<Value>[] {
    // Latin-1 keeps one byte for each character. That garbles the others, which at worst costs a needless try.
    const lastOffset = this.scratch.write(line, 0, this.scratch.length, 'latin1') - WINDOW_CHARS;
    const matches: PhraseMatch<Value>[] = [];
    const tried: Phrase<Value>[] = [];
    for (let offset = this.nextHit(0, lastOffset); offset >= 0; offset = this.nextHit(offset + STRIDE, lastOffset)) {
      for (const phrase of this.phrasesBySlot.get(slotAt(this.view, offset)) ?? []) {
        if (tried.includes(phrase)) continue;
        tried.push(phrase);
        const index = line.search(phrase.pattern);
        if (index >= 0) matches.push({ value: phrase.value, index });
      }
    }
    return matches;
  }

  private nextHit(firstOffset: number, lastOffset: number): number {
    const { occupied, view } = this;
    const stride = STRIDE;
    for (let offset = firstOffset; offset <= lastOffset; offset += stride) {
      if (occupied[slotAt(view, offset)] !== 0) return offset;
    }
    return -1;
  }
}
