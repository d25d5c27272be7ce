import type { Renderer } from './formats.ts';

export const render: Renderer = (report) => `${JSON.stringify(report, null, 2)}\n`;
