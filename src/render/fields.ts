export type Field = [path: string[], value: unknown];

/** A row's values with the path to each, whatever its kind. A list is one value. */
export function fieldsOf(row: object, path: string[] = []): Field[] {
  return Object.entries(row).flatMap(([name, value]): Field[] => {
    if (value === undefined) return [];
    const isRecord = typeof value === 'object' && value !== null && !Array.isArray(value);
    return isRecord ? fieldsOf(value, [...path, name]) : [[[...path, name], value]];
  });
}
