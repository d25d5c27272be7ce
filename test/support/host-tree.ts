import { chmodSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { machine } from 'node:os';
import { dirname, join } from 'node:path';
import { temporaryFolder } from './cli.ts';

export const ARCH = `${machine()}-linux`;
export const ASCEND = '/usr/local/Ascend';

/** Writes a host's files below a new root. Each is text, `{ linkTo }`, `{ text, mode }`, or `null` to leave it out. */
export function writeHost(files, root = realpathSync(temporaryFolder())) {
  for (const [name, content] of Object.entries(files)) {
    if (content === null) continue;
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content.linkTo) symlinkSync(content.linkTo, path);
    else writeFileSync(path, content.text ?? content);
    if (content.mode !== undefined) chmodSync(path, content.mode);
  }
  return root;
}

export function cann8Files({ base = ASCEND, kind = 'ascend-toolkit', version = '8.1.RC1', latest = true } = {}) {
  const home = `${base}/${kind}/${version}`;
  return {
    [`${home}/${ARCH}/lib64/libascendcl.so`]: '',
    [`${home}/${ARCH}/lib64/libhccl.so`]: '',
    [`${home}/${ARCH}/lib64/stub/libascendcl.so`]: '',
    [`${home}/${ARCH}/ascend_${kind.replace('ascend-', '')}_install.info`]: `version=${version}\n`,
    [`${home}/lib64`]: { linkTo: `${ARCH}/lib64` },
    [`${base}/${kind}/latest`]: latest ? { linkTo: version } : null,
    [`${base}/${kind}/set_env.sh`]: '',
  };
}

export function cann9Files(version = '9.1.0') {
  const home = `${ASCEND}/cann-${version}`;
  return {
    [`${home}/lib64/libacl_rt.so`]: '',
    [`${home}/lib64/libhccl.so`]: '',
    [`${home}/devlib/libascend_hal.so`]: '',
    [`${home}/devlib/libacl_rt.so`]: '',
    [`${home}/share/info/runtime/version.info`]: `Version=${version}\n`,
    [`${home}/set_env.sh`]: '',
    [`${ASCEND}/cann`]: { linkTo: `cann-${version}` },
  };
}

export function driverFiles(base = ASCEND) {
  return {
    [`${base}/driver/lib64/driver/libascend_hal.so`]: '',
    [`${base}/driver/lib64/driver/libdcmi.so`]: '',
    [`${base}/driver/lib64/common/libc_sec.so`]: '',
    [`${base}/driver/version.info`]: 'Version=24.1.rc2\ncompatible_version_fw=[7.0.0,7.3.99]\n',
    [`${base}/firmware/version.info`]: 'Version=7.3.0.1.231\nfirmware_version=1.0\n',
    '/etc/ascend_install.info': `Driver_Install_Path_Param=${base}\n`,
  };
}

export function deviceNodeFiles(physicalIds, mode = 0o666) {
  const names = ['davinci_manager', 'devmm_svm', 'hisi_hdc', ...physicalIds.map((id) => `davinci${id}`)];
  return Object.fromEntries(names.map((name) => [`/dev/${name}`, { text: '', mode }]));
}
