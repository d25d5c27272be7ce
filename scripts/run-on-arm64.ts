import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from 'commander';
import { messageOf } from '../src/report/errors.ts';
import { shellQuote } from '../src/report/text.ts';
import { makeArchive } from './archive.ts';

const MAIN_JOB = ['bench', 'allreduce', '--ranks', '8', '--sim'];
/** Where Debian's cross packages keep the arm64 C and C++ libraries. */
const DEFAULT_SYSROOT = '/usr/aarch64-linux-gnu';

/** Without binfmt_misc the kernel cannot start an arm64 worker, so Node is told that it is a script that can. */
function emulatedNode(folder: string): { wrapper: string; env: NodeJS.ProcessEnv } {
  const [wrapper, preload] = [join(folder, 'emulated-node'), join(folder, 'exec-path.cjs')];
  const node = shellQuote(join(folder, 'libexec/node'));
  writeFileSync(wrapper, `#!/bin/sh\nexec qemu-aarch64-static ${node} "$@"\n`, { mode: 0o755 });
  writeFileSync(preload, `process.execPath = ${JSON.stringify(wrapper)};\n`);
  const env = {
    QEMU_LD_PREFIX: DEFAULT_SYSROOT,
    ...process.env,
    NODE_OPTIONS: `--require ${JSON.stringify(preload)}`,
    NODE_EXTRA_CA_CERTS: undefined,
    XDG_CACHE_HOME: join(folder, 'cache'),
  };
  return { wrapper, env };
}

async function runOnArm64(nodeBinary: string, args: string[]): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), 'ascend-rt-arm64-'));
  try {
    execFileSync('tar', [
      '-xf',
      await makeArchive({ nodeBinary, outputFolder: folder }),
      '-C',
      folder,
      '--strip-components=1',
    ]);
    const { wrapper, env } = emulatedNode(folder);
    return spawnSync(wrapper, [join(folder, 'bin/ascend-rt.js'), ...args], { env, stdio: 'inherit' }).status ?? 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

program
  .name('npm run test:arm64 --')
  .description('Runs the arm64 archive under qemu. It needs qemu-user-static and g++-aarch64-linux-gnu.')
  .argument('<node>', 'an arm64 Node binary')
  .argument('[command...]', 'what ascend-rt is to run', MAIN_JOB)
  .passThroughOptions()
  .action(async (node: string, command: string[]) => {
    process.exitCode = await runOnArm64(node, command).catch((error) => program.error(`error: ${messageOf(error)}`));
  });

await program.parseAsync();
