/** A list for a sentence, such as `a, b and 3 more`. */
export function firstFew(items: readonly (string | number)[], most: number, separator = ', '): string {
  const named = items.slice(0, most).join(separator);
  return items.length > most ? `${named} and ${items.length - most} more` : named;
}
