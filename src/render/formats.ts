import { extname } from 'node:path';
import { usageError } from '../report/errors.ts';
import type { Report } from '../report/report.ts';

export interface RenderOptions {
  color: boolean;
  /** Whether a person is watching; bars and shades are drawn only then. */
  terminal: boolean;
  columns: number;
}

export type Renderer = (report: Report, options: RenderOptions) => string | Promise<string>;

interface FormatFacts {
  extensions: string[];
  load: () => Promise<{ render: Renderer }>;
}

const FORMATS = {
  table: { extensions: ['.txt'], load: () => import('./table.ts') },
  json: { extensions: ['.json'], load: () => import('./json.ts') },
  jsonl: { extensions: ['.jsonl', '.ndjson'], load: () => import('./jsonl.ts') },
  csv: { extensions: ['.csv'], load: () => import('./csv.ts') },
  junit: { extensions: ['.xml'], load: () => import('./junit.ts') },
  markdown: { extensions: ['.md', '.markdown'], load: () => import('./markdown.ts') },
  prometheus: { extensions: ['.prom'], load: () => import('./prometheus.ts') },
  html: { extensions: ['.html', '.htm'], load: () => import('./html.ts') },
} satisfies Record<string, FormatFacts>;

export type Format = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as Format[];

export function formatOfFile(path: string): Format {
  const extension = extname(path).toLowerCase();
  const format = FORMAT_NAMES.find((name) => FORMATS[name].extensions.includes(extension));
  if (format) return format;
  const known = FORMAT_NAMES.flatMap((name) => FORMATS[name].extensions).join(', ');
  throw usageError(`cannot tell the format of ${path} from its name`, `End it in one of ${known}.`);
}

export async function renderReport(format: Format, report: Report, options: RenderOptions): Promise<string> {
  const { render }: { render: Renderer } = await FORMATS[format].load();
  return render(report, options);
}
