import stringWidth from 'string-width';

const PLAIN_ASCII = /^[ -~]*$/;
const COMMAND_TO_END_OF_CLAUSE = /ascend-rt (?:\S*[^\s.,;:] ){0,16}\S+/;
const SPAN_IN_BACKTICKS = /\S{0,2}`[^`]{1,300}`\S*/;
const FLAG_WITH_NUMBER = /--[\w-]{1,40} \d\S*/;
const NUMBER_WITH_UNIT = /\d[\d.,]{0,20} (?:[KMGT]iB|GB\/s|[mu]s)\b\S*/;
const PHRASES = [COMMAND_TO_END_OF_CLAUSE, SPAN_IN_BACKTICKS, FLAG_WITH_NUMBER, NUMBER_WITH_UNIT];
const UNBREAKABLE = new RegExp([...PHRASES, /\S+/].map(({ source }) => source).join('|'), 'g');

/** The columns that one line takes, where a CJK character takes two. */
export function displayWidth(line: string): number {
  return PLAIN_ASCII.test(line) ? line.length : stringWidth(line);
}

function fill(words: Iterable<string>, width: number, separator: string): string[] {
  const lines: string[] = [];
  let line = '';
  let used = 0;
  for (const word of words) {
    const wordWidth = displayWidth(word);
    if (line && used + separator.length + wordWidth > width) {
      lines.push(line);
      line = '';
    }
    used = line ? used + separator.length + wordWidth : wordWidth;
    line = line ? line + separator + word : word;
  }
  return [...lines, line];
}

/** Wraps one line between words. Paths and commands stay whole even when too long, so that they can be copied. */
export function wrapProse(line: string, width: number): string[] {
  if (displayWidth(line) <= width) return [line];
  return fill(line.match(UNBREAKABLE) ?? [], width, ' ');
}

/** Wraps one line, inside words where it must, so that nothing sticks out of a table's column. */
export function wrapToFit(line: string, width: number): string[] {
  if (displayWidth(line) <= width) return [line];
  const pieces = line.split(' ').flatMap((word) => (displayWidth(word) > width ? fill(word, width, '') : word));
  return fill(pieces.filter(Boolean), width, ' ');
}
