import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findPackageRoot(folder: string): string {
  if (existsSync(join(folder, 'package.json')) || folder === dirname(folder)) return folder;
  return findPackageRoot(dirname(folder));
}

/** Where this tool is installed. The code sits at one depth when bundled and at another under test. */
export const packageRoot: string = findPackageRoot(dirname(fileURLToPath(import.meta.url)));

export const toolVersion: string = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')).version;
