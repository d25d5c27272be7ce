import type { View } from '../section.ts';

/** A fit is shown under its sweep, by the view of collectives. */
export const view: View<'fit'> = () => [];
