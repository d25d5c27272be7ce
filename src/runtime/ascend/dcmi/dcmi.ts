import type { SocFamily } from '../../../catalog/socs.ts';
import { ToolError } from '../../../report/errors.ts';
import { range } from '../../../report/id-lists.ts';
import type { LinkType } from '../../../report/rows/device.ts';
import { CallError, vendorError } from '../../call-error.ts';
import { Library } from '../../library.ts';
import { isSimulator, loadSharedObjects, symbolResolver, textIn } from '../../shared-objects.ts';
import type { ArgsOf, CallTable, Signature } from '../../signature.ts';
import { DCMI, GLOBAL_CALLS, QUERIES, QUERY_CALLS } from './calls.ts';

/** A device as DCMI addresses it. Version 2 of the API has no cards. */
export interface Chip {
  logicalId: number;
  card: { cardId: number; chipId: number } | null;
}

/** A reading that this device or driver does not offer, although no call failed. */
export class Unreadable extends Error {}

/** The value, or why there is none. An older driver may lack the call altogether. */
export function attempt<Value>(read: () => Value): { value: Value } | { error: Error } {
  try {
    return { value: read() };
  } catch (error) {
    if (error instanceof CallError || error instanceof ToolError || error instanceof Unreadable) {
      return { error };
    }
    throw error;
  }
}

export function codeOf(error: Error): number | null {
  return error instanceof CallError ? error.code : null;
}

export function valueOrNull<Value>(read: () => Value): Value | null {
  const outcome = attempt(read);
  return 'value' in outcome ? outcome.value : null;
}

const VERSION_BYTES = 64;

/** The code for "unknown" has been 6 and then 8, so each of those is a link only on the chip that has one. */
const LINK_TYPES = new Map<number, [type: LinkType, onlyOn?: SocFamily]>([
  [DCMI.DCMI_TOPO_TYPE_SYS, ['SYS']],
  [DCMI.DCMI_TOPO_TYPE_PHB, ['PHB']],
  [DCMI.DCMI_TOPO_TYPE_HCCS, ['HCCS']],
  [DCMI.DCMI_TOPO_TYPE_PXB, ['PXB']],
  [DCMI.DCMI_TOPO_TYPE_PIX, ['PIX']],
  [DCMI.DCMI_TOPO_TYPE_SIO, ['SIO', 'a3']],
  [DCMI.DCMI_TOPO_TYPE_HCCS_SW, ['HCCS_SW']],
  [DCMI.DCMI_TOPO_TYPE_UB, ['UB', '950']],
]);

export function linkTypeOf(code: number, family: SocFamily | undefined): LinkType | null {
  const [type = null, onlyOn = family] = LINK_TYPES.get(code) ?? [];
  return onlyOn === family ? type : null;
}

type QueryName = keyof typeof QUERIES;

/** The driver's management library, of either generation. It only reads, and opens no device. */
export class Dcmi {
  readonly simulated: boolean;
  private readonly global: Library<typeof GLOBAL_CALLS>;
  private readonly queries: Library<CallTable>;
  private generation: 1 | 2 | undefined;

  constructor(libraryFolders: readonly string[]) {
    const objects = loadSharedObjects(libraryFolders, ['libdcmi.so']);
    const makeError = (call: string, code: number): Error => vendorError('dcmi', call, code, null);
    this.simulated = isSimulator(objects);
    this.global = new Library('this driver', GLOBAL_CALLS, symbolResolver(objects), makeError);
    this.queries = new Library('this driver', QUERY_CALLS, symbolResolver(objects), makeError);
  }

  /** Before anything else. It builds the table of cards once, so later calls do nothing. */
  start(): void {
    if (this.generation !== undefined) return;
    const code = this.global.invoke('dcmi_init');
    const needsV2 = code === DCMI.DCMI_ERR_CODE_NOT_SUPPORT && this.global.has('dcmiv2_init');
    if (needsV2) this.global.check('dcmiv2_init');
    else if (code !== 0) throw vendorError('dcmi', 'dcmi_init', code, null);
    this.generation = needsV2 ? 2 : 1;
  }

  driverVersion(): string {
    const text = Buffer.alloc(VERSION_BYTES);
    this.global.check(
      this.generation === 2 ? 'dcmiv2_get_driver_version' : 'dcmi_get_driver_version',
      text,
      text.length,
    );
    return textIn(text);
  }

  /** By logical id. Card ids follow slots, and may come in any order and with gaps. */
  chips(): Chip[] {
    const [count, ids] = [new Int32Array(1), new Int32Array(DCMI.MAX_CARD_NUM)];
    if (this.generation === 2) this.global.check('dcmiv2_get_device_list', ids, count, ids.length);
    else this.global.check('dcmi_get_card_list', count, ids, ids.length);
    const chips = [...ids.subarray(0, count[0])].flatMap((id) => {
      return this.generation === 2 ? [{ logicalId: id, card: null }] : (valueOrNull(() => this.chipsOfCard(id)) ?? []);
    });
    return chips.sort((a, b) => a.logicalId - b.logicalId);
  }

  physicalId({ logicalId, card }: Chip): number {
    const id = new Uint32Array(1);
    this.global.check(card ? 'dcmi_get_device_phyid_from_logicid' : 'dcmiv2_get_chip_phy_id_by_dev_id', logicalId, id);
    return Number(id[0]);
  }

  /** A `DCMI_TOPO_TYPE`, for `linkTypeOf`. */
  linkCode(from: Chip, to: Chip): number {
    const code = new Int32Array(1);
    const [a, b] = [from.card, to.card];
    if (a && b) this.global.check('dcmi_get_topo_info_by_device_id', a.cardId, a.chipId, b.cardId, b.chipId, code);
    else this.global.check('dcmiv2_get_topo_info_by_device_id', from.logicalId, to.logicalId, code);
    return Number(code[0]);
  }

  /** In tenths of a watt, from the card's own controller. */
  cardPower(cardId: number): number {
    const power = new Int32Array(1);
    this.global.check('dcmi_mcu_get_power_info', cardId, power);
    return Number(power[0]);
  }

  ask<Name extends QueryName>(
    chip: Chip,
    name: Name,
    ...args: ArgsOf<Signature<(typeof QUERIES)[Name]['params']>>
  ): void {
    const { v1, v2 } = QUERIES[name];
    if (chip.card) this.queries.check(v1, chip.card.cardId, chip.card.chipId, ...args);
    else if (v2 !== null) this.queries.check(v2, chip.logicalId, ...args);
    else throw new Unreadable('this generation of the driver does not offer it');
  }

  private chipsOfCard(cardId: number): Chip[] {
    // The count leaves out the card's controller, which takes the next index.
    const [count, unused, logicalId] = [new Int32Array(1), new Int32Array(1), new Int32Array(1)];
    this.global.check('dcmi_get_device_id_in_card', cardId, count, unused, unused);
    return range(Number(count[0])).map((chipId) => {
      this.global.check('dcmi_get_device_logic_id', logicalId, cardId, chipId);
      return { logicalId: Number(logicalId[0]), card: { cardId, chipId } };
    });
  }
}
