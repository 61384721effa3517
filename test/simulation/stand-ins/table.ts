/** DynamoDB's records. `onPut` hears of each item that is stored, and of the one that it replaces. */
export function memoryTable(onPut = () => {}) {
  const partitions = new Map();
  const find = ({ pk, sk }) => partitions.get(pk)?.get(sk);
  const holds = (item, precondition) => precondition === "none" || item?.etag === precondition.etag;
  return {
    get: async (address) => find(address),
    list: async (pk, prefix = "") =>
      [...(partitions.get(pk)?.values() ?? [])]
        .filter(({ sk }) => sk.startsWith(prefix))
        .sort((a, b) => (a.sk < b.sk ? -1 : 1)),
    async put(item, precondition) {
      const before = find(item);
      if (!holds(before, precondition) && before?.etag !== item.etag) return false;
      partitions.set(item.pk, (partitions.get(item.pk) ?? new Map()).set(item.sk, item));
      onPut(item, before);
      return true;
    },
    async delete(address, precondition) {
      const before = find(address);
      return before === undefined || (holds(before, precondition) && partitions.get(address.pk).delete(address.sk));
    },
    find,
    restore(backup) {
      partitions.clear();
      for (const item of backup) partitions.set(item.pk, (partitions.get(item.pk) ?? new Map()).set(item.sk, item));
    },
    all: () => [...partitions.values()].flatMap((items) => [...items.values()]),
  };
}
