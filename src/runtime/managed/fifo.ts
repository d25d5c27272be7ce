const MIN_COMPACTION = 1024;

/** A queue with O(1) amortised removal. `Array.shift` moves every item once an array is large. */
export class Fifo<Item> {
  private items: (Item | undefined)[] = [];
  private head = 0;

  get size(): number {
    return this.items.length - this.head;
  }

  get first(): Item | undefined {
    return this.items[this.head];
  }

  push(item: Item): void {
    this.items.push(item);
  }

  shift(): Item | undefined {
    if (this.size === 0) return undefined;
    const item = this.items[this.head];
    this.items[this.head++] = undefined;
    if (this.head >= MIN_COMPACTION && this.head >= this.size) {
      this.items = this.items.slice(this.head);
      this.head = 0;
    }
    return item;
  }
}
