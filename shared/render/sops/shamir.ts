/** In AES's field of 256 elements. */
function multiply(a: number, b: number): number {
  let product = 0;
  for (let bit = 7; bit >= 0; bit--) product = (product << 1) ^ (product & 0x80 ? 0x11b : 0) ^ ((b >> bit) & 1 ? a : 0);
  return product;
}

function divide(a: number, b: number): number {
  return Array.from({ length: 256 }, (_, value) => value).find((value) => multiply(value, b) === a) ?? 0;
}

/** Puts a data key together from the shares of its key groups. A share ends in its x coordinate. */
export function combineShares(shares: readonly Uint8Array[]): Buffer {
  const xs = shares.map((share) => share.at(-1) ?? 0);
  const secret = Buffer.alloc(Math.max(0, (shares[0]?.length ?? 0) - 1));
  for (const [index, share] of shares.entries()) {
    const x = share.at(-1) ?? 0;
    const weight = xs.toSpliced(index, 1).reduce((product, other) => multiply(product, divide(other, x ^ other)), 1);
    for (const [at, byte] of secret.entries()) secret[at] = byte ^ multiply(share[at] ?? 0, weight);
  }
  return secret;
}
