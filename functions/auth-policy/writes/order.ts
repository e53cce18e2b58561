/**
 * Puts the writes of one pass in an order that opens nothing and refuses no working request, wherever the pass stops.
 *
 * A guard is built up as AuthConfigs, route filters, and last the DENY policy, and is taken down in reverse. istiod sends
 * a gateway its listeners before its routes, so the DENY policy also waits until the patches have had time to arrive.
 */

import { ConfigWrites } from "./configs.ts";
import { GuardWrites } from "./guards.ts";
import { type OrderedWrites, type WriteInputs, WriteList } from "./write-list.ts";

export function orderWrites(inputs: WriteInputs): OrderedWrites {
  const list = new WriteList(inputs);
  const configs = new ConfigWrites(list);
  configs.planWanted();
  new GuardWrites(list, configs).plan();
  configs.planRemovals();
  return list.result;
}
