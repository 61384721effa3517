import type { Listing, Records, Shelf } from "./records.ts";

/** A shelf that the holder of a lease has read whole, and keeps in step with its own conditional writes. */
export class OpenShelf<T> {
  readonly #records: Records;
  readonly #shelf: Shelf<T>;
  readonly #listing: Listing<T>;
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(records: Records, shelf: Shelf<T>, listing: Listing<T>) {
    this.#records = records;
    this.#shelf = shelf;
    this.#listing = listing;
  }

  static async open<T>(records: Records, shelf: Shelf<T>): Promise<OpenShelf<T>> {
    return new OpenShelf(records, shelf, await records.list(shelf));
  }

  get(id: string): T | undefined {
    return this.#listing.found.get(id)?.value;
  }

  entries(): [string, T][] {
    return [...this.#listing.found].map(([id, { value }]) => [id, value]);
  }

  /** Why the record must be left alone, if it must. */
  blocked(id: string): string | undefined {
    return this.#listing.blocked.get(id);
  }

  /** Changes one record, after any change of it that is under way. Answering undefined deletes it. */
  update(id: string, change: (value: T | undefined) => T | undefined): Promise<void> {
    const { found, blocked } = this.#listing;
    const turn = (this.#turns.get(id) ?? Promise.resolve()).then(async () => {
      if (blocked.has(id)) return;
      const previous = found.get(id);
      const value = change(previous?.value);
      if (value !== undefined) {
        found.set(id, await this.#records.write(this.#shelf.slot(id), value, previous));
      } else if (previous) {
        await this.#records.delete(this.#shelf.slot(id), previous);
        found.delete(id);
      }
    });
    this.#turns.set(
      id,
      turn.catch(() => undefined),
    );
    return turn;
  }

  set(id: string, value: T): Promise<void> {
    return this.update(id, () => value);
  }

  delete(id: string): Promise<void> {
    return this.update(id, () => undefined);
  }
}
