/**
 * IP addresses as text that patterns can test. An address is written as its family and then its bits, so `10.0.0.1` is
 * `400001010…1`. The block `10.0.0.0/8` is then the prefix `400001010`, and the solver splits addresses as it does paths.
 */
import { isIP } from "node:net";
import type { Pattern } from "./patterns.ts";

const BITS = { "4": 32, "6": 128 } as const;

const toBits = (value: number, width: number) => value.toString(2).padStart(width, "0");
const countBits = (encoded: string) => (encoded.startsWith("4") ? BITS[4] : BITS[6]);

/** The address must be valid. */
export function encodeAddress(address: string): string {
  const readDotted = (text: string) => text.split(".").map((part) => toBits(Number(part), 8));
  if (isIP(address) === 4) return `4${readDotted(address).join("")}`;
  const readGroup = (group: string) =>
    group.includes(".") ? readDotted(group) : toBits(Number.parseInt(group, 16), 16);
  const [start = "", end = ""] = address
    .split("::")
    .map((half) => half.split(":").filter(Boolean).flatMap(readGroup).join(""));
  return `6${start.padEnd(BITS[6] - end.length, "0")}${end}`;
}

export function decodeAddress(encoded: string): string {
  const readGroups = (group: RegExp) => (encoded.slice(1).match(group) ?? []).map((bits) => Number.parseInt(bits, 2));
  if (encoded.startsWith("4")) return readGroups(/.{8}/g).join(".");
  const groups = readGroups(/.{16}/g).map((group) => group.toString(16));
  return new URL(`http://[${groups.join(":")}]`).hostname.slice(1, -1);
}

/** A block is an address, with or without a prefix length. */
export function isAddressBlock(block: string): boolean {
  const [, address = "", length = "0"] = /^([^/%]+)(?:\/(\d+))?$/.exec(block) ?? [];
  return isIP(address) !== 0 && Number(length) <= (isIP(address) === 4 ? BITS[4] : BITS[6]);
}

/** Returns the text with which every address of the block begins. */
export function encodeBlock(block: string): string {
  const [address = "", length = BITS[6]] = block.split("/");
  return encodeAddress(address).slice(0, 1 + Number(length));
}

/** Returns one address of an encoded block. */
export function pickAddress(start: string): string {
  const bits = countBits(start);
  return start.length > bits ? start : `${start.padEnd(bits, "0")}1`;
}

export function addressBlock(block: string): Pattern {
  const start = encodeBlock(block);
  return { regex: `^${start}`, name: block, sample: pickAddress(start), literal: { at: "start", text: start } };
}

/** Returns an address of an encoded block that none of the `holes` covers, if they leave any. */
export function findUncovered(start: string, holes: readonly string[]): string | undefined {
  if (holes.some((hole) => start.startsWith(hole))) return undefined;
  const inside = holes.filter((hole) => hole.startsWith(start));
  if (inside.length === 0) return pickAddress(start);
  return findUncovered(`${start}1`, inside) ?? findUncovered(`${start}0`, inside);
}
