import { stripVTControlCharacters } from 'node:util';

/** Text from a user, log or device, with nothing left in it that a terminal would obey. Newlines stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\t/g, ' ')
    .replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, '');
}

/** A word as it must be typed for a POSIX shell to take it literally. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
