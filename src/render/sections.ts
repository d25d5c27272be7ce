import { groupBy } from '../report/collections.ts';
import type { Report, Row } from '../report/report.ts';
import { fieldsOf } from './fields.ts';
import type { Section, View } from './section.ts';

/** For a kind that a later release added to a saved report. */
const plainView: View<Row['kind']> = (rows) => [
  {
    title: rows[0]?.kind ?? '',
    columns: [{ header: 'key' }, { header: 'values', wrap: true }],
    rows: rows.map(({ kind, key, ...rest }) => {
      const values = fieldsOf(rest).map(([path, value]) => `${path.join('.')}=${JSON.stringify(value)}`);
      return [key, values.join(' ')];
    }),
  },
];

async function viewOf(kind: string): Promise<View<Row['kind']>> {
  try {
    // The build turns this into a look-up among the bundled views, so a saved kind cannot name any other file.
    return (await import(`./views/${kind}.ts`)).view;
  } catch {
    return plainView;
  }
}

/** The report's rows as sections, by kind in the order in which kinds first appear. */
export async function sectionsOf(report: Report, shown: Row[] = report.results): Promise<Section[]> {
  const kinds = [...groupBy(shown, (row) => row.kind)];
  const sections = kinds.map(async ([kind, rows]) => (await viewOf(kind))(rows, report));
  return (await Promise.all(sections)).flat();
}
