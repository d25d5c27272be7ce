/** Releases what it was given, last first, as `DisposableStack` would if Node 20 had it. */
export class Owner implements Disposable {
  private readonly owned: Disposable[] = [];

  own<Owned extends Disposable>(resource: Owned): Owned {
    this.owned.push(resource);
    return resource;
  }

  /** Hands everything to a new owner. After `using`, that keeps the parts of something only if all were made. */
  move(): Owner {
    const heir = new Owner();
    for (const resource of this.owned.splice(0)) heir.own(resource);
    return heir;
  }

  [Symbol.dispose](): void {
    while (this.owned.length > 0) this.owned.pop()?.[Symbol.dispose]();
  }
}
