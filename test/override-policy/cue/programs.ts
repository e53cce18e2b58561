export const ECHO = "object: _\nout: object.name";

/** A billion steps that keep nothing. */
export const LOOP = `import "list"
let n = list.Range(0, 1000, 1)
out: [for a in n for b in n for c in n if a < 0 {a}]`;

export const MEMORY_EATER = 'import "strings"\nout: len(strings.Repeat("0123456789", 72000000))';
