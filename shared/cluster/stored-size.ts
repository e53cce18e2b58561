/**
 * The most bytes that a JSON value can take once Kubernetes stores it. A size limit that counted the characters we send
 * would let a tenant's text grow sixfold past it, and have the write refused.
 *
 * The API server stores a custom resource as Go's JSON, in which `<`, `>` and `&` are escapes of six bytes:
 * https://pkg.go.dev/encoding/json#Marshal
 * An operator may copy it into YAML, which doubles a quoted `'` and may escape whatever is not printable ASCII.
 */
export function measureStored(value: unknown): number {
  const text = JSON.stringify(value);
  const count = (characters: RegExp) => text.match(characters)?.length ?? 0;
  return text.length + 5 * count(/[<>&\u007f-\uffff]/g) + count(/'/g);
}
