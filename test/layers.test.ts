import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from './support/cli.ts';

const LAYERS = 'cli commands render diagnose jobs bench runtime sim install model formats report catalog'.split(' ');
const source = join(projectRoot, 'src');

function layerOf(path) {
  return LAYERS.indexOf(path.split('/')[0].replace(/\.ts$/, ''));
}

function violationsIn(file, text) {
  const targets = [...text.matchAll(/(?:from |import\(|^import )['`]([^'`]+)['`]/gm)].map((match) => match[1]);
  return targets
    .filter((target) => {
      if (target === 'koffi') return !file.startsWith('runtime/');
      if (target.startsWith('node:')) return file.startsWith('catalog/');
      return target.startsWith('.') && layerOf(normalize(join(dirname(file), target))) < layerOf(file);
    })
    .map((target) => `${file} imports ${target}`);
}

test('each folder imports only from those below it, and only the runtime imports koffi', () => {
  const files = readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.ts'));
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(files.flatMap((file) => violationsIn(file, readFileSync(join(source, file), 'utf8')))).toEqual([]);
});

test('the layer check notices an upward import and a stray koffi', () => {
  const text = "import koffi from 'koffi';\nimport { a } from '../jobs/a.ts';\nimport { b } from '../report/b.ts';";
  expect(violationsIn('bench/x.ts', text)).toEqual(['bench/x.ts imports koffi', 'bench/x.ts imports ../jobs/a.ts']);
});
