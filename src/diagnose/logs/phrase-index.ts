const WINDOW_CHARS = 8;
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
 * Hashes the eight bytes at `offset` to one of `SLOTS`, ignoring letter case. This runs for every byte of a log,
 * and V8 makes it several times faster with literals than with the bundle's named constants.
 */
const slotAt = (bytes: DataView, offset: number): number =>
  (Math.imul(bytes.getInt32(offset, true) | 0x20202020, 0x9e3779b1) +
    Math.imul(bytes.getInt32(offset + 4, true) | 0x20202020, 0x85ebca6b)) >>>
  16;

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
    this.scratch.write(rarestWindow(phrase), 'latin1');
    const slot = slotAt(this.view, 0);
    this.occupied[slot] = 1;
    this.phrasesBySlot.set(slot, [...(this.phrasesBySlot.get(slot) ?? []), { pattern: patternOf(phrase), value }]);
  }

  find(line: string): PhraseMatch<Value>[] {
    // Latin-1 keeps one byte for each character. That garbles the others, which at worst costs a needless try.
    const lastOffset = this.scratch.write(line, 0, this.scratch.length, 'latin1') - WINDOW_CHARS;
    const matches: PhraseMatch<Value>[] = [];
    const tried: number[] = [];
    for (let offset = this.nextHit(0, lastOffset); offset >= 0; offset = this.nextHit(offset + 1, lastOffset)) {
      const slot = slotAt(this.view, offset);
      if (tried.includes(slot)) continue;
      tried.push(slot);
      for (const { pattern, value } of this.phrasesBySlot.get(slot) ?? []) {
        const index = line.search(pattern);
        if (index >= 0) matches.push({ value, index });
      }
    }
    return matches;
  }

  private nextHit(firstOffset: number, lastOffset: number): number {
    const { occupied, view } = this;
    for (let offset = firstOffset; offset <= lastOffset; offset++) {
      if (occupied[slotAt(view, offset)] !== 0) return offset;
    }
    return -1;
  }
}
