/** Any value, as a message or the log shows it. */
export function show(value: unknown): string {
  const replace = (_: string, inner: unknown): unknown =>
    typeof inner === "bigint" ? `${inner}n` : inner instanceof Map || inner instanceof Set ? [...inner] : inner;
  try {
    if (typeof value === "bigint") return `${value}n`;
    const isData = typeof value === "string" || (typeof value === "object" && !(value instanceof Error));
    return isData ? JSON.stringify(value, replace) : String(value);
  } catch {
    // It holds itself.
    return String(value);
  }
}
