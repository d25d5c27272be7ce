const VENDOR_NAME = /^(HCCL|HCOMM|ASCEND)_/i;
const SECRET_NAME = /TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|COOKIE|KEY|_[AS]K$/i;
/** CANN reads no URL, and any part of one may hold a credential. */
const URL_MARK = '://';

/** The variables that steer CANN and HCCL, by name, fit to publish: whatever may be a secret is withheld. */
export function vendorSettings(env: NodeJS.ProcessEnv): Record<string, string> {
  const names = Object.keys(env).filter((name) => VENDOR_NAME.test(name) && env[name] !== undefined);
  const entries = names.sort().map((name) => {
    const value = env[name] ?? '';
    return [name, SECRET_NAME.test(name) || value.includes(URL_MARK) ? '(withheld)' : value];
  });
  return Object.fromEntries(entries);
}
