/** S3. `onPut` hears of each object that is stored. */
export function memoryBucket(onPut = () => {}) {
  const objects = new Map();
  return {
    get: async (name) => objects.get(name),
    async put(name, content) {
      objects.set(name, content);
      onPut(name, content);
    },
    async putIfAbsent(name, content) {
      if (objects.has(name)) return false;
      objects.set(name, content);
      onPut(name, content);
      return true;
    },
    wipe: () => objects.clear(),
  };
}
