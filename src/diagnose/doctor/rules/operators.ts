import { SOCS, type SocFamily, socFamily } from '../../../catalog/socs.ts';
import { compareToBound } from '../../../formats/version-file.ts';
import { errorFinding, type Finding, infoFinding, warningFinding } from '../../../report/findings.ts';
import { shellQuote } from '../../../report/text.ts';
import { type NodeFacts, type Rule, socOf, thenType } from '../rule.ts';

/** The folders under the operator package's `kernel/config` that serve each chip. */
const KERNEL_FOLDERS: Record<SocFamily, string[]> = {
  '910a': ['ascend910'],
  a2: ['ascend910b'],
  a3: ['ascend910_93'],
  '310p': ['ascend310p'],
  '310b': ['ascend310b'],
  '950': ['ascend950', 'ascend910_95'],
};

/** The last release known to break under NumPy 2. */
const LAST_CANN_FOR_NUMPY_1 = '8.2';

function kernelsFitChip(facts: NodeFacts): Finding[] {
  const family = socFamily(socOf(facts));
  const installed = facts.software.cann?.kernelChips;
  if (!family || !installed || KERNEL_FOLDERS[family].some((folder) => installed.includes(folder))) return [];
  const advice = `Use an image for the ${SOCS[family].title}, or install its kernels package (ops, from CANN 8.5 on).`;
  if (installed.length === 0) {
    return [infoFinding('no-kernels', 'CANN has no operator kernels, which PyTorch and MindSpore need', advice)];
  }
  const message =
    `CANN has operator kernels for ${installed.join(', ')} only, but this ${socOf(facts)} needs ` +
    `${KERNEL_FOLDERS[family][0]}; operators will fail with 561103 or EZ9999`;
  return [errorFinding('environment', 'kernels-for-wrong-chip', message, advice)];
}

function pythonDependencies({ python, software }: NodeFacts): Finding[] {
  if (python === null) return [];
  const { program, packages } = python;
  if (packages === null) {
    const message = `${program} did not run, so CANN's Python dependencies were not checked`;
    return [infoFinding('python-unchecked', message, "Name the job's Python with --python.")];
  }
  const cannVersion = software.cann?.version;
  const needsNumpy1 = cannVersion != null && compareToBound(cannVersion, LAST_CANN_FOR_NUMPY_1) <= 0;
  const missing = Object.keys(packages).filter((name) => packages[name] === null);
  const numpyTooNew = needsNumpy1 && Number.parseInt(packages.numpy ?? '', 10) >= 2;
  const problems = [
    ...(missing.length > 0 ? [`cannot import ${missing.join(', ')}`] : []),
    ...(numpyTooNew ? [`has NumPy ${packages.numpy}, which is too new for CANN ${cannVersion}`] : []),
  ];
  if (problems.length === 0) return [];
  const wanted = new Set([...missing, ...(numpyTooNew ? ['numpy'] : [])]);
  const requirements = [...wanted].map((name) => (name === 'numpy' && needsNumpy1 ? 'numpy<2' : name));
  const line = [program, '-m', 'pip', 'install', ...requirements].map(shellQuote).join(' ');
  const message = `${program} ${problems.join(' and ')}; CANN's operator compiler then fails with 500001`;
  return [warningFinding('python-dependencies', message, thenType("If that is the job's Python, run:", line))];
}

export const OPERATOR_RULES: Rule[] = [kernelsFitChip, pythonDependencies];
