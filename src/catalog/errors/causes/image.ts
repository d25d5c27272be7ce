import type { Cause } from '../cause.ts';

/** What is installed in the image, and how its container was started. */
export const IMAGE_CAUSES = {
  'missing-mounts': {
    place: 'image',
    summary: 'The container lacks a device node or a driver mount.',
    test: 'Other containers work, and `ascend-rt doctor` in this one names what is missing.',
    cure:
      "Mount /dev/davinci_manager, /dev/devmm_svm, /dev/hisi_hdc, the driver's lib64, /usr/local/dcmi and " +
      '/etc/ascend_install.info. Do not reset the card.',
  },
  'late-library': {
    place: 'image',
    summary: 'On arm64, a library such as libgomp finds no static thread-local storage left when others load first.',
    test: 'The import succeeds with the library that the message names in `LD_PRELOAD`.',
    cure: 'Set that `LD_PRELOAD` in the image, or import its package first.',
  },
  'no-permission': {
    place: 'image',
    summary: 'This user has no permission to open the device nodes, which belong to HwHiAiUser.',
    test: 'It works as root, and `id` lacks the group that `ls -ln /dev/davinci*` shows.',
    cure: 'Run as that user, or add the group (docker --group-add).',
  },
  'no-passwd-entry': {
    place: 'image',
    summary: 'The user id has no entry in /etc/passwd. This is not a network fault.',
    test: '`getent passwd "$(id -u)"` prints nothing, and a job on one device works.',
    cure: 'Add the user to the image.',
  },
  'env-not-sourced': {
    place: 'image',
    summary: 'The set_env.sh of CANN, or of NNAL for libatb, was not sourced in this shell.',
    test: '`ascend-rt doctor` finds the install and prints the line to run.',
    cure: 'Source it in the shell that starts the job, such as `source /usr/local/Ascend/ascend-toolkit/set_env.sh`.',
  },
  'stub-library': {
    place: 'image',
    summary: 'A stub library, meant only for linking, is loaded in place of the real one.',
    test: 'LD_LIBRARY_PATH has a stub or devlib folder; `ascend-rt doctor` names it.',
    cure: 'Take that folder off the path.',
  },
  'wrong-kernels': {
    place: 'image',
    summary: 'The image has no operator kernels for this chip: they are missing, or for another chip.',
    test:
      '$ASCEND_OPP_PATH/built-in/op_impl/ai_core/tbe/kernel/config has no folder for the chip; `ascend-rt ' +
      'doctor` checks it.',
    cure: 'Install the kernels (ops) package for this chip and CANN, or use the image made for it.',
  },
  'python-dependencies': {
    place: 'image',
    summary: "CANN's Python dependencies are missing or too new, such as NumPy 2 with CANN 8.2.",
    test: 'With the job\'s Python, `python -c "import te, tbe"` fails; the first error in plog names the module.',
    cure: 'Install what is missing, or pin it: `pip install "numpy<2" decorator scipy attrs psutil sympy`.',
  },
  'driver-cann-mismatch': {
    place: 'image',
    summary: "The host's driver and the image's CANN do not match.",
    test: 'It fails on every device of the node; `ascend-rt doctor` shows both versions.',
    cure: 'Upgrade the older side.',
  },
  'mixed-installs': {
    place: 'image',
    summary: 'Libraries of different CANN releases are mixed, or the framework was built for another.',
    test: '`ascend-rt doctor` lists the installs on the path; compare with what the framework requires.',
    cure: 'Source one install only, and use the framework build that goes with it.',
  },
  'versions-differ': {
    place: 'image',
    summary: 'The nodes run different versions of CANN.',
    test: 'Compare what `ascend-rt doctor` shows on each node.',
    cure: 'Use one image on all nodes.',
  },
  'hccn-conf-missing': {
    place: 'image',
    summary: '/etc/hccn.conf is not mounted in the container, or has no address for the device.',
    test: '`grep address_ /etc/hccn.conf` in the container prints nothing for it.',
    cure: "Mount the host's file: -v /etc/hccn.conf:/etc/hccn.conf:ro.",
  },
  'mpi-not-on-path': {
    place: 'image',
    summary: 'MPI is not on the path on every node.',
    test: '`ssh NODE which orted mpirun` finds nothing, or `ldd` on the program misses libmpi.',
    cure: "Add MPI's bin to PATH and its lib to LD_LIBRARY_PATH on every node.",
  },
} satisfies Record<string, Cause>;
