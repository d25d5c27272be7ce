import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A file's text, a relative symbolic link, or a file to copy. */
export type TreeEntry = string | { linkTo: string } | { copyOf: string };
/** Entries by their paths below the root. */
export type Tree = Record<string, TreeEntry>;

export function textOf(...lines: string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}

export function under(folder: string, tree: Tree): Tree {
  return Object.fromEntries(Object.entries(tree).map(([path, entry]) => [`${folder}/${path}`, entry]));
}

export function writeTree(root: string, tree: Tree): void {
  for (const [path, entry] of Object.entries(tree)) {
    const target = join(root, path);
    mkdirSync(dirname(target), { recursive: true });
    if (typeof entry === 'string') writeFileSync(target, entry);
    else if ('linkTo' in entry) symlinkSync(entry.linkTo, target);
    else copyFileSync(entry.copyOf, target);
  }
}
