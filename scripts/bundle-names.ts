/** The code that a loader, such as `dist/cli.cjs`, runs. */
export function bundleOf(loader: string): string {
  return loader.replace(/\.cjs$/, '.bundle.js');
}

/** Cached code serves only the Node that made it. Any other compiles the bundle as usual. */
export function codeCacheOf(loader: string): string {
  return loader.replace(/\.cjs$/, `.${process.version}-${process.arch}.cache`);
}
