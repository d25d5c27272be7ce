import { groupBy } from '../report/collections.ts';
import type { Report, Row } from '../report/report.ts';
import type { Section, View } from './section.ts';

/** The report's rows as sections, by kind in the order in which kinds first appear. */
export async function sectionsOf(report: Report): Promise<Section[]> {
  const kinds = [...groupBy(report.results, (row) => row.kind)];
  const sections = kinds.map(async ([kind, rows]) => {
    const { view }: { view: View<Row['kind']> } = await import(`./views/${kind}.ts`);
    return view(rows, report);
  });
  return (await Promise.all(sections)).flat();
}
