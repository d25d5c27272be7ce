// Built once for each program, as dist/<name>.cjs. It runs dist/<name>.bundle.js, from V8's cached code if it can.
import { existsSync, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { bundleOf, codeCacheOf } from './bundle-names.ts';

const [bundle, codeCache] = [bundleOf(__filename), codeCacheOf(__filename)];
const cachedData = existsSync(codeCache) ? readFileSync(codeCache) : undefined;
const script = new Script(readFileSync(bundle, 'utf8'), { filename: bundle, cachedData });
script.runInThisContext()(require, pathToFileURL(bundle).href);
