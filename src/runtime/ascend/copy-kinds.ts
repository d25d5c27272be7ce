import type { CopyDirection } from '../../report/rows/copy.ts';
import { ACL } from './acl-calls.ts';

export const COPY_KINDS: Record<CopyDirection, number> = {
  h2d: ACL.ACL_MEMCPY_HOST_TO_DEVICE,
  d2h: ACL.ACL_MEMCPY_DEVICE_TO_HOST,
  d2d: ACL.ACL_MEMCPY_DEVICE_TO_DEVICE,
  p2p: ACL.ACL_MEMCPY_DEVICE_TO_DEVICE,
};
