import type { Place } from '../catalog/errors/cause.ts';
import type { PossibleCause } from '../report/rows/explanation.ts';
import type { Section } from './section.ts';

const PLACES: Record<Place, string> = {
  node: 'the node',
  image: 'the image or container',
  configuration: 'the configuration',
  code: "the job's code",
  peer: 'another rank',
};

/** One section for each cause, with its test and its cure. */
export function causeSections(causes: PossibleCause[]): Section[] {
  return causes.map(({ place, summary, test, cure }, index) => ({
    title: `${causes.length > 1 ? `Possible cause ${index + 1} of ${causes.length}` : 'Likely cause'}, in ${PLACES[place]}`,
    columns: [],
    rows: [],
    notes: [summary, `Test: ${test}`, `Cure: ${cure}`],
  }));
}
