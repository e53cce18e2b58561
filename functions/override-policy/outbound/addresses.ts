/** Addresses that no policy may reach, whatever name leads there. Clouds serve a node's credentials on them. */
import type { LookupAddress } from "node:dns";
import { BlockList } from "node:net";

const forbidden = new BlockList();
forbidden.addSubnet("169.254.0.0", 16, "ipv4");
forbidden.addSubnet("fe80::", 10, "ipv6");
// The IPv4 range again, as IPv6 maps it and as NAT64 translates it.
forbidden.addSubnet("::ffff:a9fe:0", 112, "ipv6");
forbidden.addSubnet("64:ff9b::a9fe:0", 112, "ipv6");
// Amazon's metadata service for IPv6 lies outside the link-local range.
forbidden.addAddress("fd00:ec2::254", "ipv6");

export function isLinkLocal({ address, family }: LookupAddress): boolean {
  const withoutZone = address.replace(/%.*/, "");
  return forbidden.check(withoutZone, family === 6 ? "ipv6" : "ipv4");
}
