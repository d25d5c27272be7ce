import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const OUTPUT = 'dist';
const SCHEMA_FILE = 'report.schema.json';

function newestChangeMs(folder: string): number {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return Math.max(...files.map((file) => statSync(join(folder, file)).mtimeMs));
}

async function bundle(): Promise<void> {
  for (const stale of existsSync(OUTPUT) ? readdirSync(OUTPUT) : []) {
    if (stale !== SCHEMA_FILE) rmSync(join(OUTPUT, stale), { recursive: true });
  }
  await build({
    entryPoints: { cli: 'src/cli.ts', worker: 'src/jobs/worker-entry.ts', mpi: 'src/jobs/cluster/mpi-entry.ts' },
    outdir: OUTPUT,
    bundle: true,
    // Splitting keeps each command's code and libraries off the others' start-up path.
    splitting: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    target: 'node20',
    logLevel: 'warning',
  });
}

/** Derives the JSON Schema from the report's types. It takes seconds, so only when they have changed. */
async function writeSchema(): Promise<void> {
  const path = join(OUTPUT, SCHEMA_FILE);
  const typesChangedMs = Math.max(newestChangeMs('src/report'), newestChangeMs('src/catalog'));
  if (existsSync(path) && statSync(path).mtimeMs > typesChangedMs) return;
  const { createGenerator } = await import('ts-json-schema-generator');
  // Later versions add fields, so the schema must not forbid them.
  const generator = createGenerator({ path: 'src/report/report.ts', skipTypeCheck: true, additionalProperties: true });
  writeFileSync(path, `${JSON.stringify(generator.createSchema('Report'), null, 2)}\n`);
}

await bundle();
await writeSchema();
