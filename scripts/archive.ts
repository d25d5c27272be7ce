import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { packageRoot, toolVersion } from '../src/install/package.ts';
import { buildPrebuiltLibraries } from '../src/sim/libraries.ts';

const ELF_MACHINE_OFFSET = 18;
const ARCHITECTURES: Record<number, { name: string; crossCompiler: string }> = {
  62: { name: 'x64', crossCompiler: 'x86_64-linux-gnu-gcc' },
  183: { name: 'arm64', crossCompiler: 'aarch64-linux-gnu-gcc' },
};

/** Follows links, so that it can be linked from a folder on the PATH. */
const LAUNCHER = `#!/bin/sh
self=$0
[ -L "$self" ] && self=$(readlink -f "$self")
case $self in */*) ;; *) self=./$self ;; esac
exec "\${self%/*}/../libexec/node" "\${self%/*}/ascend-rt.js" "$@"
`;

export interface ArchiveOptions {
  nodeBinary: string;
  /** For the simulator. By default `cc`, or Debian's cross compiler when the Node binary is for another CPU. */
  compiler?: string;
  outputFolder: string;
}

function architectureOf(nodeBinary: string): (typeof ARCHITECTURES)[number] {
  const header = readFileSync(nodeBinary).subarray(0, 64);
  const isElf = header.length === 64 && header.toString('latin1', 0, 4) === '\x7fELF';
  const architecture = isElf ? ARCHITECTURES[header.readUInt16LE(ELF_MACHINE_OFFSET)] : undefined;
  if (!architecture) throw new Error(`${nodeBinary} is not a Linux program for x64 or arm64; name Node's own binary`);
  return architecture;
}

function addPackage(folder: string, architecture: string): void {
  const { files }: { files: string[] } = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8'));
  for (const name of [...files, 'README.md', 'LICENSE', 'package.json', 'package-lock.json']) {
    if (existsSync(join(packageRoot, name))) cpSync(join(packageRoot, name), join(folder, name), { recursive: true });
  }
  const target = ['--os=linux', `--cpu=${architecture}`];
  const flags = ['--omit=dev', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund', '--silent'];
  execFileSync('npm', ['ci', ...target, ...flags], { cwd: folder, stdio: 'inherit' });
}

function addNode(folder: string, nodeBinary: string): void {
  mkdirSync(join(folder, 'libexec'));
  copyFileSync(nodeBinary, join(folder, 'libexec/node'));
  chmodSync(join(folder, 'libexec/node'), 0o755);
  const licence = join(dirname(realpathSync(nodeBinary)), '../LICENSE');
  if (existsSync(licence)) copyFileSync(licence, join(folder, 'libexec/LICENSE.node'));
  writeFileSync(join(folder, 'bin/ascend-rt'), LAUNCHER, { mode: 0o755 });
}

/** Packs the built tool with a Node binary, its libraries and a compiled simulator. Returns the archive's path. */
export async function makeArchive({ nodeBinary, compiler, outputFolder }: ArchiveOptions): Promise<string> {
  const { name: architecture, crossCompiler } = architectureOf(nodeBinary);
  const name = `ascend-rt-${toolVersion}-linux-${architecture}`;
  const archive = resolve(outputFolder, `${name}.tar.gz`);
  const staging = mkdtempSync(join(tmpdir(), 'ascend-rt-dist-'));
  try {
    const folder = join(staging, name);
    addPackage(folder, architecture);
    addNode(folder, nodeBinary);
    const defaultCompiler = architecture === process.arch ? 'cc' : crossCompiler;
    await buildPrebuiltLibraries(compiler ?? defaultCompiler, join(folder, 'sim/prebuilt', architecture));
    mkdirSync(outputFolder, { recursive: true });
    execFileSync('tar', ['--owner=0', '--group=0', '--mode=a+rX', '-czf', archive, '-C', staging, name]);
    return archive;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
